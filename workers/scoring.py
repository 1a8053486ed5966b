"""Scoring a batch: one forward pass for all its texts and probes. A bad text fails alone."""

from dataclasses import dataclass, field

import torch
from cachetools import LRUCache

from schemas.errors import Conflict, InvalidInput, ServiceError
from schemas.probes import ProbeCard
from schemas.scoring import Prediction, TextResult
from schemas.settings import Settings
from schemas.tasks import BatchReply, Failure, ScoreBatch, ScoreItem
from schemas.texts import TokenHandling
from store import probes
from store.database import Database
from workers.activations.encoding import Encoded
from workers.activations.model import ByLayer, Transformer
from workers.activations.vocabulary import Token
from workers.explanations import explain
from workers.faults import name_error
from workers.probes.base import Probe, as_logits
from workers.probes.registry import load_probe
from workers.probes.texts import Texts


@dataclass(frozen=True)
class _Loaded:
    card: ProbeCard
    handling: TokenHandling
    probe: Probe
    num_bytes: int


@dataclass
class _Reading:
    """One way of tokenizing one item, and the probes that read it so."""

    item: int
    encoded: Encoded
    tokens: list[Token]
    probes: list[_Loaded] = field(default_factory=list)


class Scorer:
    def __init__(self, settings: Settings, database: Database, model: Transformer) -> None:
        self._database, self._model = database, model
        limit = settings.loaded_probes_mb << 20
        self._loaded: LRUCache[str, _Loaded] = LRUCache(limit, lambda p: min(p.num_bytes, limit))

    def score(self, batch: ScoreBatch) -> BatchReply:
        try:
            return BatchReply(outcomes=self._score(batch.items))
        except Exception as unnamed:
            error = name_error(unnamed)
        if error.detail.code == "out_of_memory" and len(batch.items) > 1:
            alone = (self.score(ScoreBatch(items=[item])) for item in batch.items)
            return BatchReply(outcomes=[reply.outcomes[0] for reply in alone])
        return BatchReply.failed(batch, error)

    def _score(self, items: list[ScoreItem]) -> list[TextResult | Failure]:
        results = [TextResult(num_tokens=0, truncated=False, predictions={}) for _ in items]
        failures: dict[int, Failure] = {}
        readings: list[_Reading] = []
        for at, item in enumerate(items):
            try:
                readings += self._read(at, item)
            except ServiceError as error:
                failures[at] = Failure.of(error)

        layers = {p.card.layers[0] for reading in readings for p in reading.probes}
        for index, by_layer in self._model.stream(
            [r.encoded for r in readings], layers, urgent=True
        ):
            reading = readings[index]
            result = results[reading.item]
            result.num_tokens = max(result.num_tokens, reading.encoded.num_tokens)
            result.truncated |= reading.encoded.truncated
            try:
                result.predictions |= _predict(reading, by_layer, items[reading.item].explain)
            except ServiceError as error:
                failures[reading.item] = Failure.of(error)
        return [failures.get(at, result) for at, result in enumerate(results)]

    def _read(self, at: int, item: ScoreItem) -> list[_Reading]:
        by_handling: dict[TokenHandling, _Reading] = {}
        readings: list[_Reading] = []
        for loaded in map(self._load, item.probes):
            if loaded.handling not in by_handling:
                encoded, tokens = self._model.encoder.encode_with_tokens(
                    item.content, loaded.handling
                )
                # Different limits often give the same tokens, and then share the forward pass.
                if not (same := [r for r in readings if r.encoded == encoded]):
                    readings.append(_Reading(at, encoded, tokens))
                by_handling[loaded.handling] = (same or readings)[-1]
            by_handling[loaded.handling].probes.append(loaded)
        return readings

    def _load(self, probe_id: str) -> _Loaded:
        if loaded := self._loaded.get(probe_id):
            return loaded
        with self._database() as session:
            stored = probes.load(session, probe_id)
        card, serving = stored.card, self._model.info
        if card.revision != serving.revision:
            raise Conflict(
                "revision_mismatch",
                f"{probe_id} was trained on {card.model} at {card.revision}, and the worker "
                f"has {serving.revision}; serve the first or train the probe again",
            )
        probe = load_probe(stored.weights, self._model.device)
        loaded = self._loaded[probe_id] = _Loaded(card, card.handling, probe, len(stored.weights))
        return loaded


@torch.no_grad()
def _predict(reading: _Reading, by_layer: ByLayer, explained: bool) -> dict[str, Prediction]:
    wanted = {loaded.card.layers[0] for loaded in reading.probes}
    texts = {layer: Texts.of([by_layer[layer].float()]) for layer in wanted}
    predictions = {}
    for loaded in reading.probes:
        card, text = loaded.card, texts[loaded.card.layers[0]]
        output = loaded.probe.outputs(text)[0].cpu().double()
        if not output.isfinite().all():
            reason = f"the model's activations at layer {card.layers[0]} give no finite score"
            raise InvalidInput("activations_not_finite", reason)
        prediction = predictions[card.id] = Prediction(probe=card.id)
        if card.labels:
            logits = as_logits(output)
            prediction.label = card.labels[int(logits.argmax())]
            prediction.probabilities = dict(
                zip(card.labels, logits.softmax(0).tolist(), strict=True)
            )
        else:
            prediction.value = float(output)
        if explained:
            prediction.explanation = explain(
                loaded.probe, text.tokens(0), reading.tokens, card.labels, prediction.label
            )
    return predictions
