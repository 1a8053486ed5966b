"""What `probe.running_score` gives: one sequence of a generation, as a probe reads it."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from itertools import groupby
from typing import Any, overload

import numpy as np
import torch
from torch import Tensor

from probeserve.errors import InvalidInput
from probeserve.local.checks import checked_ids, checked_layers
from probeserve.local.placing import decoded
from probeserve.local.prompts import Prompt
from probeserve.probes.pools import Array, Row
from probeserve.probes.probe import Probe
from probeserve.probes.running import PiecewiseScore
from probeserve.probes.running_projected import ProjectedScore
from probeserve.tokens.vocabulary import Token
from probeserve.types import Notice, Prediction

_MOST_UNFED = 256  # pieces

Rows = Tensor | Array  # activations, or projected tokens


class _PooledTokens(Sequence[Token]):
    """The pooled tokens. A generated one gets its offsets only if a peak asks for them."""

    def __init__(self, prompt: Prompt, tokenizer: Any) -> None:
        self._prompt, self._tokenizer = prompt, tokenizer
        self._of_prompt = list(prompt.pooled.values())
        self._offsets: dict[int, int] = {}
        self.reply: list[int] = []  # ids
        self.num_skipped = 0  # at the start of the reply

    def __len__(self) -> int:
        return len(self._of_prompt) + len(self.reply) - self.num_skipped

    @overload
    def __getitem__(self, at: int) -> Token: ...
    @overload
    def __getitem__(self, at: slice) -> list[Token]: ...
    def __getitem__(self, at: int | slice) -> Token | list[Token]:
        if isinstance(at, slice):
            return [self[one] for one in range(len(self))[at]]
        if at < len(self._of_prompt):
            return self._of_prompt[at]
        place = at - len(self._of_prompt) + self.num_skipped
        start, end = self._offset(place), self._offset(place + 1)
        opens_a_message = self._prompt.reply is not None and not self._prompt.opening.strip()
        if opens_a_message and place == self.num_skipped:  # whose text begins after any space
            start = end - len(self._tokenizer.decode([self.reply[place]]).lstrip())
        return Token(self.reply[place], start, end, self._prompt.reply)

    def _offset(self, place: int) -> int:
        if place not in self._offsets:
            written = decoded(self._tokenizer, self.reply[:place])
            self._offsets[place] = len(self._prompt.opening) + len(written)
        return self._offsets[place]


class SequenceScore:
    """It is given every token in order, from the prompt's first, in pieces of any size."""

    def __init__(self, probe: Probe, prompt: Prompt, tokenizer: Any, controls: set[int]) -> None:
        self._probe, self._prompt = probe, prompt
        self._tokenizer, self._controls = tokenizer, controls
        self._tokens = _PooledTokens(prompt, tokenizer)
        kind = PiecewiseScore if probe.form.unprojected else ProjectedScore
        self._running = kind(probe, self._tokens)
        self._unfed: list[Rows | Row] = []
        self._blanks: list[Rows | Row] = []
        self._has_begun, self._has_pooled = bool(prompt.opening.strip()), False
        self.num_tokens = 0

    def add(self, ids: Any, activations: Mapping[int, Any]) -> None:
        """The next tokens, and by layer their activations [T, D], as a tensor or an array."""
        by_layer = checked_layers(self._probe, activations)
        self.add_rows(checked_ids(ids), self._probe.input_from(by_layer))

    def add_projected(self, ids: Any, projected: Any) -> None:
        """The next tokens, and what `probe.project` gave for them."""
        self._probe.require_projection()
        assert isinstance(self._running, ProjectedScore)
        rows = projected.numpy(force=True) if isinstance(projected, Tensor) else projected
        rows, width = np.asarray(rows), self._running.width
        if rows.ndim != 2 or rows.shape[1] != width:
            reason = f"this probe's are [tokens, {width}]; received {list(rows.shape)}"
            raise InvalidInput("activations_mismatch", reason).at("projected")
        self.add_rows(checked_ids(ids), rows)

    def add_rows(self, ids: list[int], rows: Rows) -> None:
        """A tensor holds the probe's layers side by side, and an array holds projected tokens."""
        if len(ids) != len(rows):
            reason = f"there are {len(ids)} ids and {len(rows)} rows, and each token needs both"
            raise InvalidInput("activations_mismatch", reason).at("ids")
        first = self.num_tokens
        of_prompt = self._prompt.ids[first : first + len(ids)]
        if of_prompt:
            self._add_of_prompt(ids, of_prompt, rows)
        if self._prompt.pools_reply:
            for at in range(len(of_prompt), len(ids)):
                self._add_of_reply(ids[at], rows[[at]])  # a copy, as engines reuse their buffers
        self.num_tokens += len(ids)
        if len(self._unfed) >= _MOST_UNFED:
            self.catch_up()

    @property
    def flagged(self) -> bool:
        """Quicker than a prediction. False while there is nothing to pool."""
        self.catch_up()
        with self._precision:
            scores = self._running.scores()
        return bool(scores and scores.get("flagged"))

    @property
    def prediction(self) -> Prediction:
        """For the tokens so far."""
        self.catch_up()
        if not self._has_pooled:
            nothing = InvalidInput("no_tokens", "this sequence has nothing to pool yet")
            return self._probe.failed(nothing)
        with self._precision:
            return self._prompt.as_sent(self._running.prediction())

    @property
    def warnings(self) -> list[Notice]:
        """For the tokens so far."""
        too_long = beyond_one_window(self._probe, self.num_tokens)
        return [*self._prompt.warnings, *self.doubts, *too_long]

    @property
    def doubts(self) -> list[Notice]:
        self.catch_up()
        with self._precision:
            return self._running.doubts()

    def catch_up(self) -> None:
        """Pools what has been added, which waits until a score is asked for."""
        if not self._unfed:
            return
        unfed, self._unfed, self._has_pooled = self._unfed, [], True
        for kind, alike in groupby(unfed, type):
            pieces: list[Any] = list(alike)
            if issubclass(kind, Tensor):
                with in_fp32(self._probe):
                    self._running.feed(torch.cat(pieces).to(self._probe.form.center))
                continue
            assert isinstance(self._running, ProjectedScore)
            self._running.feed_projected(np.vstack(pieces))

    @property
    def _precision(self) -> AbstractContextManager[object]:
        """For reading a score. A pool uses no torch, and is read too often to pay for this."""
        return in_fp32(self._probe) if self._probe.form.unprojected else nullcontext()

    def _add_of_prompt(self, ids: list[int], expected: list[int], rows: Rows) -> None:
        first = self.num_tokens
        if ids[: len(expected)] != expected:
            reason = f"these are not the prompt's ids from position {first}"
            advice = "add every token once and in order, those of a cached prefix too"
            raise InvalidInput("prompt_mismatch", f"{reason}; {advice}").at("ids")
        if pooled := [at for at in range(len(expected)) if first + at in self._prompt.pooled]:
            self._unfed.append(rows[pooled])

    def _add_of_reply(self, token: int, row: Rows | Row) -> None:
        if token in self._controls:
            return
        self._tokens.reply.append(token)
        # The space around a message is never pooled, and only later text shows it to be inside.
        is_blank = self._prompt.reply is not None and _is_blank(self._tokenizer, token)
        if not is_blank:
            self._unfed += [*self._blanks, row]
            self._blanks, self._has_begun = [], True
        elif self._has_begun:
            self._blanks.append(row)
        else:
            self._tokens.num_skipped += 1


def beyond_one_window(probe: Probe, num_tokens: int) -> list[Notice]:
    if num_tokens <= (limit := probe.handling.max_tokens) + 1:
        return []
    fact = f"a sequence has {num_tokens} tokens, and the probe was trained on {limit} at a time"
    effect = "it was read whole, so scores differ from the service's"
    return [Notice(code="beyond_one_window", message=f"{fact}; {effect}")]


def in_fp32(probe: Probe) -> torch.autocast:
    """The caller's autocast is for the model."""
    return torch.autocast(probe.form.center.device.type, enabled=False)


@lru_cache(1 << 16)  # every probe asks about the same token
def _is_blank(tokenizer: Any, token: int) -> bool:
    return not tokenizer.decode([token]).strip()
