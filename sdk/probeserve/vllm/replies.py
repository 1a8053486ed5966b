"""One sequence that is being generated, as all the served probes read it."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Literal, TypeVar

import numpy as np

from probeserve.errors import ProbeserveError
from probeserve.local.checks import checked_encoder
from probeserve.local.prompts import Prompt, Prompts
from probeserve.local.sequences import SequenceScore
from probeserve.tokens.encoding import TokenHandling
from probeserve.types import Content, Notice, Prediction
from probeserve.vllm.faults import reported
from probeserve.vllm.probes import ID, POSITION, ROW_TYPE, ServedProbes

Value = TypeVar("Value")
Ending = Literal["probe", "length"]
Readings = Mapping[str, Prompt | ProbeserveError]  # of one prompt, by each probe's name

_ADVICE = "send whole messages to /v1/chat/completions, with the model's own chat template"


class Scorer:
    """What all replies share."""

    def __init__(self, probes: ServedProbes, tokenizer: Any) -> None:
        self.probes, self.tokenizer = probes, tokenizer
        self.stoppers = [name for name, own in probes.by_name.items() if own.stops]
        self._readers: dict[str, Prompts] = {}
        alike: dict[tuple[object, TokenHandling], Prompts] = {}
        for name, (probe, handling, _, _) in probes.by_name.items():
            encoder = checked_encoder(probe.card, tokenizer, [])
            key = encoder, handling._replace(max_tokens=0, overflow="window")  # it is read whole
            reader = Prompts(tokenizer, encoder, handling, _ADVICE)
            self._readers[name] = alike.setdefault(key, reader)
        self.encoder, self.controls = encoder, encoder.control_ids

    def read(self, ids: list[int], content: Content | None) -> Readings:
        """Slow for a long prompt, and safe in a thread."""
        found: dict[Prompts, Prompt | ProbeserveError] = {}
        for reader in set(self._readers.values()):
            try:
                found[reader] = reader.read(ids, content)
            except Exception as error:
                found[reader] = reported(error)
        return {name: found[reader] for name, reader in self._readers.items()}

    def failed(self, error: ProbeserveError) -> dict[str, Prediction]:
        return {name: own.probe.failed(error) for name, own in self.probes.by_name.items()}


class Reply:
    """A token is scored a step after it is chosen, when the model reads it.

    So the engine is asked for one token over `max_tokens`, which is dropped.
    """

    def __init__(
        self, scorer: Scorer, ids: list[int], readings: Readings, max_tokens: int | None
    ) -> None:
        self._scorer, self._probes = scorer, scorer.probes.by_name
        self._ids = list(ids)  # and then the reply's
        self._longest = None if max_tokens is None else len(ids) + max_tokens
        self._scores: dict[str, SequenceScore] = {}
        self._errors: dict[str, ProbeserveError] = {}
        for name, reading in readings.items():
            if isinstance(reading, ProbeserveError):
                self._errors[name] = reading
            else:
                probe = self._probes[name].probe
                self._scores[name] = SequenceScore(
                    probe, reading, scorer.tokenizer, scorer.controls
                )
        self._unread: list[bytes] = []
        self._num_scored = self._num_due = 0  # of the tokens
        self._ending: Ending | None = None

    def take(self, rows: bytes, chosen: list[int]) -> Ending | None:
        """`rows` reach up to the token that was just `chosen`. An ending drops that token."""
        if self._ending:
            return self._ending  # a step that was in flight
        self._unread.append(rows)
        self._num_due = len(self._ids)
        if any(map(self._must_stop, self._scorer.stoppers)):
            self._ending = "probe"
        elif len(self._ids) == self._longest:
            self._ending = "length"
        else:
            self._ids += chosen
        return self._ending

    @property
    def was_stopped(self) -> bool:
        return self._ending == "probe"

    @property
    def predictions(self) -> dict[str, Prediction]:
        found = {}
        for name, own in self._probes.items():
            prediction = self._ask(name, lambda score: score.prediction)
            found[name] = prediction or own.probe.failed(self._errors[name])
        return found

    @property
    def warnings(self) -> list[Notice]:
        """Once it has ended. Those that several probes share come once."""
        by_probe = [self._ask(name, lambda score: score.warnings) or [] for name in self._probes]
        found = {notice["message"]: notice for own in by_probe for notice in own}
        if not self._scorer.controls.issuperset(self._ids[self._num_due :]):
            fact = "the reply ended before the model read its last token"
            found[fact] = Notice(
                code="last_token_unread", message=f"{fact}, so scores leave it out"
            )
        return list(found.values())

    def _must_stop(self, name: str) -> bool:
        """A reply that cannot be scored does not pass."""
        return self._ask(name, lambda score: score.flagged) is not False

    def _ask(self, name: str, question: Callable[[SequenceScore], Value]) -> Value | None:
        """None if that probe has failed, now or before."""
        if self._unread:
            self._catch_up()
        if name not in self._errors:
            try:
                return question(self._scores[name])
            except Exception as error:
                self._errors[name] = reported(error)
        return None

    def _catch_up(self) -> None:
        try:
            ids, rows = self._checked_rows()
        except Exception as error:
            self._errors = dict.fromkeys(self._probes, reported(error)) | self._errors
            return
        for name, own in self._probes.items():
            self._ask(name, partial(SequenceScore.add_rows, ids=ids, rows=rows[:, own.columns]))

    def _checked_rows(self) -> tuple[list[int], np.ndarray]:
        unread, self._unread = b"".join(self._unread), []
        rows = np.frombuffer(unread, ROW_TYPE).reshape(-1, self._scorer.probes.width)
        start, self._num_scored = self._num_scored, self._num_due
        ids, positions = self._ids[start : self._num_due], list(range(start, self._num_due))
        if rows[:, ID].tolist() != ids or rows[:, POSITION].tolist() != positions:
            reason = "the engine gave no activations for some of the tokens; send the request again"
            raise ProbeserveError("activations_missing", reason)
        return ids, rows
