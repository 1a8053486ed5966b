"""The probes that a worker keeps on its device, most recently used first."""

from dataclasses import dataclass

import torch
from cachetools import LRUCache

from probeserve.errors import Conflict
from probeserve.probes.forms.base import Form
from probeserve.tokens.encoding import TokenHandling
from schemas.probes import ProbeCard
from store import probes
from store.database import Database
from workers.activations.model import Transformer, is_out_of_memory


@dataclass(frozen=True, eq=False)
class Loaded:
    card: ProbeCard
    handling: TokenHandling
    probe: Form
    num_bytes: int


class LoadedProbes:
    def __init__(self, database: Database, model: Transformer, max_bytes: int) -> None:
        self._database, self._model = database, model
        self._kept: LRUCache[str, Loaded] = LRUCache(
            max_bytes, lambda p: min(p.num_bytes, max_bytes)
        )

    def get(self, probe_id: str) -> Loaded:
        if loaded := self._kept.get(probe_id):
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
        probe = self._tried_out(card, stored.weights)
        loaded = self._kept[probe_id] = Loaded(card, card.handling, probe, len(stored.weights))
        return loaded

    def _tried_out(self, card: ProbeCard, weights: bytes) -> Form:
        """An imported probe may not be what its card says, and must not fail others' texts."""
        tokens = torch.zeros(3, self._model.info.width, device=self._model.device)
        try:
            probe = Form.from_bytes(weights, self._model.device)
            shapes = {probe.output(tokens).expand(3, -1).shape}
            if card.capabilities.explain:
                shapes.add(probe.contributions(tokens).shape)
        except (KeyError, TypeError, ValueError, IndexError, RuntimeError) as error:
            if is_out_of_memory(error) or isinstance(error, torch.AcceleratorError):
                raise
            shapes = set()
        if shapes != {(3, card.num_outputs)} or card.layers[0] > self._model.info.depth:
            raise Conflict("probe_damaged", f"the weights of {card.id} do not match its card")
        return probe
