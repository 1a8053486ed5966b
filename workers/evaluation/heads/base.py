"""A probe's predictions on labelled rows.

A metric is a method that takes `counts` [B, N], how often each of B resamplings drew each row,
and gives [B]: NaN where it is undefined.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from probeserve.probes.heads import Head
from probeserve.probes.heads.base import THRESHOLD_METRICS
from probeserve.types import Scores
from schemas.evaluations import Plots
from workers.evaluation.intervals import Estimate

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]


class Flags(NamedTuple):
    labels: list[str]
    flagged: Mask  # [N, labels]


class Subset(NamedTuple):
    rows: NDArray[np.int64]
    predictions: "Predictions"


class Sample(NamedTuple):
    """A metric's values."""

    by_seed: Array
    draws: Array


class Doubt(NamedTuple):
    """A row whose label may be wrong."""

    at: int
    size: float
    predicted: str | float
    label: str | None = None  # if it is not as the row wrote it


@dataclass(frozen=True)
class Predictions(ABC):
    averages_labels: ClassVar[bool] = True  # a metric is the mean of those in `by_label`, if any
    second_metrics: ClassVar[tuple[str, ...]] = ()  # of what the deciding one is blind to

    head: Head
    targets: NDArray[Any]  # [N], or [N, K]
    outputs: Array  # [N, ...], from the head's link
    flags: Flags | None = None

    @staticmethod
    @abstractmethod
    def constant_guess(train: NDArray[Any]) -> Array: ...

    @property
    def metrics(self) -> tuple[str, ...]:
        return self.head.metrics + (THRESHOLD_METRICS if self.flags else ())

    @property
    def deciding_metric(self) -> str:
        """Not the log loss, which would credit a probe for its calibration."""
        return self.head.metrics[0]

    def signs_of_signal(self, metric: str) -> list[tuple[str, ...]]:
        """A probe has found something if it beats a constant on one metric of each of these."""
        # Guessing at random beats a constant's macro F1, and a rare class may never be predicted.
        return [("accuracy" if metric == "auroc" else metric, "log_loss"), ("auroc",)]

    @property
    def questions(self) -> dict[str | None, Subset]:
        """What is measured apart, by its name in `by_label`."""
        return {None: Subset(np.arange(len(self.targets)), self)}

    def summarise(self, by_question: Sequence[dict[str, Sample]]) -> dict[str, Sample]:
        return by_question[0]

    def basis(self, metric: str) -> Mask:
        """The rows that a metric rests on."""
        if not (self.flags and metric in THRESHOLD_METRICS):
            return np.ones(len(self.targets), dtype=bool)
        positive = self.answers(self.flags.labels) == 1
        rows = {"fpr": ~positive, "recall": positive, "precision": self.flags.flagged}[metric]
        return np.asarray(rows.any(1))

    def by_class(self, metric: str, clusters: NDArray[np.int64]) -> list[Estimate]:
        """What a metric averages, if it gives each class the same weight however rare it is."""
        return []

    def chances(self, labels: list[str]) -> Array:
        """[N, labels]"""
        raise TypeError(f"{self.head.name} gives no probabilities")

    def answers(self, labels: list[str]) -> NDArray[Any]:
        """[N, labels]: 1, 0 or UNKNOWN."""
        raise TypeError(f"{self.head.name} has no labels to flag")

    def scores(self, at: int) -> Scores:
        return self.head.scores(self.outputs[at].tolist())

    def doubts(self) -> list[Doubt]:
        return []

    @abstractmethod
    def plots(self, positive_label: str | None) -> Plots: ...


def average(counts: Array, values: Array) -> Array:
    return counts @ values / counts.sum(1)


def ranks(counts: Array, values: Array) -> Array:
    """[B, N] each row's rank within each draw, from 1; ties share their mean rank."""
    order = np.argsort(values, kind="stable")
    _, level, size = np.unique(values, return_inverse=True, return_counts=True)
    tied = np.add.reduceat(counts[:, order], np.cumsum(size) - size, axis=1)
    return (np.cumsum(tied, 1) - (tied - 1) / 2)[:, level]
