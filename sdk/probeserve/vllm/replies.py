"""One sequence that is being generated, as all the served probes read it."""

import struct
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from probeserve.errors import ProbeserveError
from probeserve.local.checks import checked_encoder
from probeserve.local.prompts import Prompt, Prompts
from probeserve.probes.pools import Row
from probeserve.tokens.encoding import TokenHandling
from probeserve.types import Content, Notice, Prediction
from probeserve.vllm.faults import log, reported
from probeserve.vllm.probes import ID, POSITION, ROW_TYPE, ServedProbes
from probeserve.vllm.scores import ServedScore

Ending = Literal["probe", "length"]
Readings = Mapping[str, Prompt | ProbeserveError]  # of one prompt, by each probe's name

_MOST_ROWS = 256
_ADVICE = "was it cut, or written by another chat template, or is a control token typed in it?"


class Scorer:
    """What all replies share."""

    def __init__(self, probes: ServedProbes, tokenizer: Any) -> None:
        self.probes, self.tokenizer = probes, tokenizer
        self.stoppers = [name for name, own in probes.by_name.items() if own.stops]
        self.row_layout = struct.Struct(f"{probes.width}f")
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
        self._scores: dict[str, ServedScore] = {}
        self._failures: dict[str, Prediction] = {}
        for name, reading in readings.items():
            probe = self._probes[name].probe
            if isinstance(reading, ProbeserveError):
                self._failures[name] = probe.failed(reading)
            else:
                self._scores[name] = ServedScore(probe, reading, scorer.tokenizer, scorer.controls)
        self._rows: list[Row] = []  # of the latest tokens, which some scores may lack
        self._num_read = 0
        self._ending: Ending | None = None

    def take(self, rows: bytes, chosen: list[int]) -> Ending | None:
        """`rows` reach up to the token that was just `chosen`. An ending drops that token."""
        if self._ending:
            return self._ending  # a step that was in flight
        try:
            self._add(rows)
        except Exception as error:
            self._failures = self._scorer.failed(reported(error)) | self._failures
            self._scores = {}
        if name := next(filter(self._must_stop, self._scorer.stoppers), None):
            why = self._prediction(name).get("error", {"code": "flagged"})["code"]
            log.info("The probe %r stopped a reply: %s.", name, why)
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
        return {name: self._prediction(name, is_final=True) for name in self._probes}

    @property
    def predictions_so_far(self) -> dict[str, Prediction]:
        """Quick enough for every chunk of a stream."""
        return {name: self._prediction(name) for name in self._probes}

    @property
    def warnings(self) -> list[Notice]:
        """Once it has ended. Those that several probes share come once."""
        scored = [name for name in self._probes if "error" not in self._prediction(name)]
        found = {one["message"]: one for name in scored for one in self._scores[name].warnings}
        if not self._scorer.controls.issuperset(self._ids[self._num_read :]):
            fact = "the reply ended before the model read its last token, so scores leave it out"
            found[fact] = Notice(code="last_token_unread", message=fact)
        return list(found.values())

    def _add(self, data: bytes) -> None:
        first, self._num_read = self._num_read, len(self._ids)
        layout = self._scorer.row_layout
        if first and len(data) == layout.size:
            row = layout.unpack(data)
            _check_rows([row[ID]], [row[POSITION]], self._ids, first)
            self._rows.append(row)
            if len(self._rows) >= _MOST_ROWS:
                for name in self._probes:
                    self._prediction(name)
                self._rows = []
            return
        rows = np.frombuffer(data, ROW_TYPE).reshape(-1, self._scorer.probes.width)
        _check_rows(rows[:, ID].tolist(), rows[:, POSITION].tolist(), self._ids, first)
        for name, score in self._scores.items():  # the prompt's
            score.add_rows(self._ids, rows[:, self._probes[name].columns])

    def _must_stop(self, name: str) -> bool:
        """A reply that cannot be scored does not pass."""
        return self._prediction(name).get("flagged", False) or name in self._failures

    def _prediction(self, name: str, is_final: bool = False) -> Prediction:
        if score := self._scores.get(name):
            try:
                self._catch_up(score, self._probes[name].columns)
                return score.prediction if is_final else score.latest
            except Exception as error:
                self._failures[name] = self._probes[name].probe.failed(reported(error))
                del self._scores[name]
        return self._failures[name]

    def _catch_up(self, score: ServedScore, columns: slice) -> None:
        num_lacking = self._num_read - score.num_tokens
        if num_lacking == 1:
            score.add_to_reply(self._ids[score.num_tokens], self._rows[-1][columns])
        elif num_lacking:
            ids = self._ids[score.num_tokens : self._num_read]
            score.add_rows(ids, np.array([row[columns] for row in self._rows[-num_lacking:]]))


def _check_rows(found: list[float], positions: list[float], ids: list[int], first: int) -> None:
    if found != ids[first:] or positions != list(range(first, len(ids))):
        reason = "the engine gave no activations for some of the tokens; send the request again"
        raise ProbeserveError("activations_missing", reason)
