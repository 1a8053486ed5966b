"""What a training job may leave to other workers: shards to extract, and fits."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from importlib.metadata import version
from typing import NamedTuple

from store.tables import Object, TaskKind
from workers.activations.cache import ActivationCache
from workers.activations.model import Transformer
from workers.training.source import ActivationSource

_RELEASE = version("probeserve")  # another may fit by other formulas

# Gives back the index of each payload, once a helper is through with it or it falls to the caller.
Share = Callable[[TaskKind, Sequence[Object]], Iterable[int]]


def alone(kind: TaskKind, payloads: Sequence[Object]) -> Iterable[int]:
    return range(len(payloads))


def pool_name(cache: ActivationCache, model: Transformer, memory_bytes: int) -> str:
    """Of all that a subtask's outcome depends on, apart from its job."""
    alike = _RELEASE, cache.id, model.info.model_dump(), model.device.type, memory_bytes
    return hashlib.sha256(repr(alike).encode()).hexdigest()[:32]


class ExtractTask(NamedTuple):
    layers: list[int]
    start: int
    end: int


class FitTask(NamedTuple):
    round: int  # 0 is the job's own, and then come its controls
    spec_index: int  # of an ensemble, it stands for its own member
    layer: int

    def key(self, job_id: str, source: ActivationSource) -> str:
        """In the cache. A job may be resumed in another pool, which must make its own fits."""
        pool = pool_name(source.cache, source.model, source.memory_bytes)
        return f"{job_id}-fit-{self.round}-{self.spec_index}-{self.layer}-{pool}"
