"""What a training job may leave to other workers: shards to extract, and fits."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from store.tables import Object, TaskKind

# Gives back the index of each payload, once a helper is through with it or it falls to the caller.
Share = Callable[[TaskKind, Sequence[Object]], Iterable[int]]


def alone(kind: TaskKind, payloads: Sequence[Object]) -> Iterable[int]:
    return range(len(payloads))


class ExtractTask(NamedTuple):
    layers: list[int]
    start: int
    end: int


class FitTask(NamedTuple):
    round: int  # 0 is the job's own, and then come its controls
    spec_index: int  # of an ensemble, it stands for its own member
    layer: int

    def key(self, job_id: str) -> str:
        """In the cache."""
        return f"{job_id}-fit-{self.round}-{self.spec_index}-{self.layer}"
