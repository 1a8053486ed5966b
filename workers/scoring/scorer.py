"""Scoring a batch: one forward pass for all its texts and probes. A bad text fails alone."""

import logging
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import torch
from torch import Tensor

from probeserve.errors import InvalidInput, ProbeserveError
from probeserve.models.stream import ByLayer
from probeserve.probes.explanations import explain
from probeserve.probes.probe import Probe
from probeserve.tokens.encoding import Encoded, TokenHandling
from probeserve.tokens.vocabulary import Token
from probeserve.types import Explanation
from schemas.base import Notice
from schemas.batches import BatchReply, Failure, ScoreBatch, ScoreItem, Work
from schemas.scoring import Prediction, TextResult
from schemas.settings import Settings
from schemas.texts import for_encoder
from store.database import Database
from workers.activations.model import Transformer
from workers.faults import name_error
from workers.scoring.loaded_probes import LoadedProbes

logger = logging.getLogger(__name__)

Outcomes = list[TextResult | Failure]
_OF_A_TEXT = {"out_of_memory", "internal_error"}  # one text may be all that is wrong


class _Applied(NamedTuple):
    item: int
    probe: Probe
    outputs: Tensor  # [K], still on the device
    explanation: Explanation | None


@dataclass
class _Reading:
    """One way of tokenizing one item, and the probes that read it so."""

    item: int
    encoded: Encoded
    tokens: list[Token] | None  # kept only to explain
    probes: list[Probe] = field(default_factory=list)

    def apply(self, by_layer: ByLayer) -> Iterator[_Applied]:
        wanted = {layer: by_layer[layer].float() for layer in {p.layer for p in self.probes}}
        for probe in self.probes:
            x = wanted[probe.layer]
            outputs = probe.form.output(x)
            explanation = explain(probe, x, outputs, self.tokens) if self.tokens else None
            yield _Applied(self.item, probe, outputs, explanation)


class Scorer:
    def __init__(self, settings: Settings, database: Database, model: Transformer) -> None:
        self._model = model
        self._probes = LoadedProbes(database, model, settings.loaded_probes_mb << 20)

    def score(self, batch: ScoreBatch) -> BatchReply:
        """For callers who wait. Never raises."""
        try:
            return self._score_or_halve(batch.items, urgent=True, checkpoint=lambda: None)
        except ProbeserveError as error:
            facts = {"request_ids": batch.request_ids}
            logger.warning("a batch failed: %s", error.code, extra=facts)
            return BatchReply.failed(batch, error)

    def score_rows(self, items: list[ScoreItem], checkpoint: Callable[[], None]) -> Outcomes:
        """For a job. A fault in a row is that row's outcome, and any other is raised."""
        outcomes = self._score_or_halve(items, urgent=False, checkpoint=checkpoint).outcomes
        failures = [outcome for outcome in outcomes if isinstance(outcome, Failure)]
        for failure in failures:
            is_of_the_row = (
                failure.status == InvalidInput.status or failure.error.code in _OF_A_TEXT
            )
            hits_every_row = (
                failure.error.code == "internal_error" and len(failures) == len(items) > 1
            )
            if hits_every_row or not is_of_the_row:
                raise failure.as_error()
        return outcomes

    def _score_or_halve(
        self, items: list[ScoreItem], urgent: bool, checkpoint: Callable[[], None]
    ) -> BatchReply:
        try:
            return self._score(items, urgent, checkpoint)
        except Exception as unnamed:
            error = name_error(unnamed).with_traceback(None)  # which would hold the tensors
        if error.code not in _OF_A_TEXT:
            raise error
        if len(items) == 1:
            return BatchReply(outcomes=[Failure.of(error)])
        halves = items[: len(items) // 2], items[len(items) // 2 :]
        replies = [self._score_or_halve(half, urgent, checkpoint) for half in halves]
        return BatchReply(outcomes=[outcome for reply in replies for outcome in reply.outcomes])

    def _score(
        self, items: list[ScoreItem], urgent: bool, checkpoint: Callable[[], None]
    ) -> BatchReply:
        started = time.perf_counter()
        results = [TextResult(num_tokens=0, truncated=False, predictions={}) for _ in items]
        failures: dict[int, Failure] = {}
        readings: list[_Reading] = []
        for at, item in enumerate(items):
            checkpoint()
            try:
                readings += self._read(at, item)
            except ProbeserveError as error:
                failures[at] = Failure.of(error)
        tokenized = time.perf_counter()

        layers = {probe.layer for reading in readings for probe in reading.probes}
        applied: list[_Applied] = []
        for index, by_layer in self._model.stream([r.encoded for r in readings], layers, urgent):
            checkpoint()
            reading, result = readings[index], results[readings[index].item]
            result.num_tokens = max(result.num_tokens, reading.encoded.num_tokens)
            result.truncated |= reading.encoded.truncated
            result.warnings = list(map(Notice.model_validate, reading.encoded.warnings)) or None
            applied += reading.apply(by_layer)
        # One copy from the device for the whole batch, so that a GPU is waited for once.
        flat = iter(torch.cat([one.outputs for one in applied]).tolist() if applied else [])
        for one in applied:
            try:
                found = one.probe.predict(list(islice(flat, len(one.outputs))), one.explanation)
                results[one.item].predictions[found["probe"]] = Prediction.model_validate(found)
            except ProbeserveError as error:
                failures[one.item] = Failure.of(error)
        work = Work(
            num_tokens=sum(reading.encoded.num_tokens for reading in readings),
            tokenizer_seconds=tokenized - started,
            model_seconds=time.perf_counter() - tokenized,
        )
        return BatchReply(outcomes=[failures.get(at, r) for at, r in enumerate(results)], work=work)

    def _read(self, at: int, item: ScoreItem) -> list[_Reading]:
        by_handling: dict[TokenHandling, _Reading] = {}
        readings: list[_Reading] = []
        for probe in map(self._probes.get, item.probes):
            if probe.handling not in by_handling:
                encoded, tokens = self._model.encoder.encode_with_tokens(
                    for_encoder(item.content), probe.handling
                )
                # Different limits often give the same tokens, and then share the forward pass.
                if not (same := [r for r in readings if r.encoded == encoded]):
                    readings.append(_Reading(at, encoded, tokens if item.explain else None))
                by_handling[probe.handling] = (same or readings)[-1]
            by_handling[probe.handling].probes.append(probe)
        return readings
