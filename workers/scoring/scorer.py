"""Scoring a batch: one forward pass for all its texts and probes. A bad text fails alone."""

import logging
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice

import torch
from torch import Tensor

from probeserve.errors import InvalidInput, ProbeserveError
from probeserve.models.stream import ByLayer
from probeserve.probes.forms.base import as_logits
from probeserve.tokens.encoding import Encoded, TokenHandling
from probeserve.tokens.vocabulary import Token
from schemas.batches import BatchReply, Failure, ScoreBatch, ScoreItem, Work
from schemas.scoring import Explanation, TextResult
from schemas.settings import Settings
from schemas.texts import for_encoder
from store.database import Database
from workers.activations.model import Transformer
from workers.faults import name_error
from workers.scoring.explanations import explain
from workers.scoring.loaded_probes import Loaded, LoadedProbes
from workers.scoring.predictions import predict

logger = logging.getLogger(__name__)

Outcomes = list[TextResult | Failure]


@dataclass
class _Reading:
    """One way of tokenizing one item, and the probes that read it so."""

    item: int
    encoded: Encoded
    tokens: list[Token] | None  # kept only to explain
    probes: list[Loaded] = field(default_factory=list)


class Scorer:
    def __init__(self, settings: Settings, database: Database, model: Transformer) -> None:
        self._settings, self._model = settings, model
        self._probes = LoadedProbes(database, model, settings.loaded_probes_mb << 20)

    def score(self, batch: ScoreBatch) -> BatchReply:
        """For callers who wait. Never raises."""
        try:
            return self._score(batch.items, urgent=True, checkpoint=lambda: None)
        except Exception as unnamed:
            error = name_error(unnamed)
        if error.code == "out_of_memory" and len(batch.items) > 1:
            alone = (self.score(batch.model_copy(update={"items": [item]})) for item in batch.items)
            return BatchReply(outcomes=[reply.outcomes[0] for reply in alone])
        logger.warning("a batch failed: %s", error.code, extra={"request_ids": batch.request_ids})
        return BatchReply.failed(batch, error)

    def score_rows(self, items: list[ScoreItem], checkpoint: Callable[[], None]) -> Outcomes:
        """For a job. A fault in a row is that row's outcome, and any other is raised."""
        outcomes = self._score(items, urgent=False, checkpoint=checkpoint).outcomes
        for outcome in outcomes:
            if isinstance(outcome, Failure) and outcome.status != InvalidInput.status:
                raise outcome.as_error()
        return outcomes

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

        layers = {p.card.layers[0] for reading in readings for p in reading.probes}
        scored: list[tuple[_Reading, Loaded, Tensor, Explanation | None]] = []
        for index, by_layer in self._model.stream([r.encoded for r in readings], layers, urgent):
            checkpoint()
            scored += _apply_probes(readings[index], by_layer)
        # One copy from the device for the whole batch, so that a GPU is waited for once.
        flat = iter(torch.cat([output for _, _, output, _ in scored]).tolist() if scored else [])
        for reading, loaded, output, explanation in scored:
            result = results[reading.item]
            result.num_tokens = max(result.num_tokens, reading.encoded.num_tokens)
            result.truncated |= reading.encoded.truncated
            try:
                values = list(islice(flat, len(output)))
                result.predictions[loaded.card.id] = predict(loaded.card, values, explanation)
            except ProbeserveError as error:
                failures[reading.item] = Failure.of(error)
        work = Work(
            num_tokens=sum(reading.encoded.num_tokens for reading in readings),
            tokenizer_seconds=tokenized - started,
            model_seconds=time.perf_counter() - tokenized,
        )
        return BatchReply(outcomes=[failures.get(at, r) for at, r in enumerate(results)], work=work)

    def _read(self, at: int, item: ScoreItem) -> list[_Reading]:
        by_handling: dict[TokenHandling, _Reading] = {}
        readings: list[_Reading] = []
        for loaded in map(self._probes.get, item.probes):
            if loaded.handling not in by_handling:
                encoded, tokens = self._model.encoder.encode_with_tokens(
                    for_encoder(item.content), loaded.handling
                )
                self._settings.check_tokens(encoded.num_tokens)
                # Different limits often give the same tokens, and then share the forward pass.
                if not (same := [r for r in readings if r.encoded == encoded]):
                    readings.append(_Reading(at, encoded, tokens if item.explain else None))
                by_handling[loaded.handling] = (same or readings)[-1]
            by_handling[loaded.handling].probes.append(loaded)
        return readings


def _apply_probes(
    reading: _Reading, by_layer: ByLayer
) -> Iterator[tuple[_Reading, Loaded, Tensor, Explanation | None]]:
    wanted = {loaded.card.layers[0] for loaded in reading.probes}
    texts = {layer: by_layer[layer].float() for layer in wanted}
    for loaded in reading.probes:
        text, explanation = texts[loaded.card.layers[0]], None
        output = loaded.probe.output(text)
        if reading.tokens:
            chosen = int(as_logits(output).argmax()) if loaded.card.labels else 0
            explanation = explain(loaded.probe, text, reading.tokens, loaded.card.labels, chosen)
        yield reading, loaded, output, explanation
