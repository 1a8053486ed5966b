"""What `probe.watch` gives: scores from the passes that the model makes as it generates."""

import threading
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, Self

import torch
from torch import Tensor
from transformers import StoppingCriteria

from probeserve.errors import InvalidInput
from probeserve.local.prompts import Prompts
from probeserve.local.sequences import WatchedSequence, in_fp32
from probeserve.local.tap import CapturedPass, Tap, refuse
from probeserve.notices import warn
from probeserve.probes.probe import Probe
from probeserve.tokens.encoding import Encoder
from probeserve.types import Content, Prediction


class Watch(StoppingCriteria):  # type: ignore[misc]
    def __init__(
        self,
        probe: Probe,
        model: Any,
        tokenizer: Any,
        encoder: Encoder,
        prompts: Sequence[Content] | None,
        stop: bool,
        check_every: int,
    ) -> None:
        self._probe, self._tokenizer, self._given = probe, tokenizer, prompts
        self._prompts = Prompts(tokenizer, encoder, probe.handling)
        self._stops = stop and bool(probe.thresholds)
        self._check_every = check_every
        self._tap, self._hooks = Tap(model, probe.layers), ExitStack()
        ends = getattr(getattr(model, "generation_config", None), "eos_token_id", None)
        self._ends = {tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])}
        self._controls = encoder.control_ids
        self._sequences: list[WatchedSequence] = []
        self._stopped_at: dict[int, int] = {}  # by sequence, the width of the ids at its stop
        self._width, self._is_open = 0, False
        self._chosen: Tensor | None = None  # the ids so far, with one that is yet to be read
        self._lock = threading.RLock()  # another thread may read while a streamer's generates

    def __enter__(self) -> Self:
        self._tap.attach(self._hooks)
        self._is_open = True
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        self._is_open = False
        with self._hooks:
            if error_type is None:
                self._finish()

    def __call__(self, input_ids: Tensor, scores: object = None, **_: object) -> Any:
        """For `stopping_criteria`: which sequences have been flagged."""
        if not self._is_open or self._tap.thread != threading.get_ident():
            reason = "use a watch inside its `with` block, on its own model, from one thread"
            raise InvalidInput("invalid_request", reason)
        if len(input_ids) != len(self._tap.ids):
            refuse("beam search")
        if input_ids.shape[1] != self._tap.width + 1:
            refuse("assisted decoding")
        with self._lock, in_fp32(self._probe):
            self._take_passes()
            self._chosen = input_ids
            if self._stops and self._width % self._check_every == 0:
                self._check()
        return torch.tensor(self.stopped, device=input_ids.device)

    @property
    def stopped(self) -> list[bool]:
        """For each sequence, whether this watch stopped it."""
        return [row in self._stopped_at for row in range(len(self._sequences))]

    @property
    def predictions(self) -> list[Prediction]:
        """The latest, for each sequence. Inside the block they lack the token chosen last."""
        nothing = InvalidInput("no_tokens", "this sequence has nothing to pool yet")
        with self._lock, in_fp32(self._probe):
            self._take_passes()
            running = [sequence.running_score() for sequence in self._sequences]
            return [r.prediction() if r.scores() else self._probe.failed(nothing) for r in running]

    def _check(self) -> None:
        for row, sequence in enumerate(self._sequences):
            if not (sequence.has_ended or row in self._stopped_at):
                scores = sequence.running_score().scores()
                if scores and scores["flagged"]:
                    self._stopped_at[row] = self._width + 1

    def _finish(self) -> None:
        self._take_passes()
        if self._chosen is not None and self._chosen.shape[1] > self._tap.width:
            last = self._chosen[:, -1].tolist()
            if any(self._is_text(row, token) for row, token in enumerate(last)):
                self._tap.read_last(self._chosen)
                self._take_passes()
        limit = self._probe.handling.max_tokens
        if (longest := max((s.length for s in self._sequences), default=0)) > limit + 1:
            warn(
                "beyond_one_window",
                f"a sequence has {longest} tokens, and the probe was trained on {limit} at a time; "
                "the watch read it whole, so scores differ from the service's",
            )

    def _take_passes(self) -> None:
        passes = self._tap.passes
        while passes:
            first = passes.pop(0)
            if first.is_first:
                parts = [first]  # a long prompt may be read in chunks
                while passes and not passes[0].is_first and len(passes[0].ids[0]) > 1:
                    parts.append(passes.pop(0))
                self._begin(parts)
            else:
                self._step(first)

    def _begin(self, parts: list[CapturedPass]) -> None:
        hidden, mask = torch.cat([part.hidden for part in parts], 1), self._tap.mask
        count, width = hidden.shape[:2]
        given: Sequence[Content | None] = self._given or (None,)
        if count % len(given):
            reason = f"there are {len(given)} prompts, and the model read {count} sequences"
            raise InvalidInput("prompt_mismatch", reason).at("prompts")
        if mask is not None and not mask[:, width - 1].all():
            refuse("padding on the right; set the tokenizer's padding_side to left")
        starts = [0] * count if mask is None else mask.long().argmax(1).tolist()
        self._sequences, self._stopped_at = [], {}
        self._width, self._chosen = width, None
        for row, start in enumerate(starts):
            ids = [token for part in parts for token in part.ids[row]][start:]
            prompt = self._prompts.read(ids, given[row * len(given) // count])
            sequence = WatchedSequence(self._probe, prompt, hidden[row, start:], self._tokenizer)
            self._sequences.append(sequence)

    def _step(self, read: CapturedPass) -> None:
        if len(read.ids[0]) > 1:
            refuse("assisted decoding, or a second prompt on the same cache")
        for row, (sequence, (token,)) in enumerate(zip(self._sequences, read.ids, strict=True)):
            if self._is_text(row, token):
                sequence.add(token, read.hidden[row])
            sequence.has_ended |= token in self._ends
        self._width += 1

    def _is_text(self, row: int, token: int) -> bool:
        """Of the next token. A sequence that has ended or was stopped gets padding."""
        is_past_its_stop = self._width >= self._stopped_at.get(row, self._width + 1)
        is_over = self._sequences[row].has_ended or is_past_its_stop
        return not (is_over or token in self._controls or token in self._ends)
