"""Metrics under many weightings of the rows at once, which is what a bootstrap needs.

Each takes `counts` [B, N], how often each row was drawn, and gives [B]: NaN where undefined.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from probeserve.probes.heads import UNKNOWN, Categories, Head, TwoClasses

Array = NDArray[np.float64]

ECE_BINS = 10
OF_A_THRESHOLD = ("fpr", "recall", "precision")
OF_A_CATEGORY = ("auroc", "f1", "accuracy", "log_loss", "ece")
SHARES = frozenset({"accuracy", "auroc", "macro_f1", "f1", *OF_A_THRESHOLD})
# Of the metrics that do not run from 0 to 1.
RANGES = {"log_loss": (0, np.inf), "rmse": (0, np.inf), "r2": (-np.inf, 1), "spearman": (-1, 1)}


class Flags(NamedTuple):
    positive: int  # the class that a threshold is for; 1 for categories
    flagged: NDArray[np.bool_]  # as the targets


class Category(NamedTuple):
    rows: NDArray[np.int64]  # those on which it is known
    predictions: "Predictions"


@dataclass(frozen=True)
class Predictions:
    head: Head
    targets: NDArray[np.int64] | Array  # [N] class indices or values; [N, K] for categories
    outputs: Array  # [N, C] log-probabilities, [N, 1] values, or [N, K] log-odds
    flags: Flags | None = None
    is_category: bool = False  # then its flags are also what it predicts

    @cached_property
    def by_label(self) -> dict[str, Category]:
        """Each category as two classes. Empty for any other head."""
        if not isinstance(self.head, Categories):
            return {}
        found = {}
        for k, label in enumerate(self.head.labels):
            rows = np.flatnonzero(self.targets[:, k] != UNKNOWN)
            logs = -np.logaddexp(0, self.outputs[rows, k, None] * [1, -1])
            flags = self.flags and Flags(1, self.flags.flagged[rows, k])
            own = Predictions(self.head.of_one(label), self.targets[rows, k], logs, flags, True)
            found[label] = Category(rows, own)
        return found

    @property
    def metrics(self) -> tuple[str, ...]:
        always = OF_A_CATEGORY if self.is_category else self.head.metrics
        return always + (OF_A_THRESHOLD if self.flags else ())

    @cached_property
    def classes(self) -> NDArray[np.int64]:
        return self.targets.astype(np.int64)

    @cached_property
    def chosen(self) -> NDArray[np.int64]:
        return self.outputs.argmax(1)

    @cached_property
    def decided(self) -> NDArray[np.int64]:
        return (
            self.flags.flagged.astype(np.int64) if self.flags and self.is_category else self.chosen
        )

    @cached_property
    def confidence(self) -> Array:
        return np.exp(self.outputs.max(1))

    @cached_property
    def confidence_bins(self) -> NDArray[np.int64]:
        return np.minimum((self.confidence * ECE_BINS).astype(int), ECE_BINS - 1)

    def basis(self, metric: str) -> NDArray[np.bool_]:
        """The rows that a metric rests on."""
        every = np.ones(len(self.targets), dtype=bool)
        if self.flags is None:
            return every
        positive, flagged = _flags(self)
        rows = {"fpr": ~positive, "recall": positive, "precision": flagged}.get(metric, every)
        return rows.reshape(len(rows), -1).sum(1) > 0

    def scores(self, label: int) -> Array:
        """For two classes the log-odds, which do not round to a tie when the probe is sure."""
        other = self.outputs[:, 1 - label] if isinstance(self.head, TwoClasses) else 0
        return self.outputs[:, label] - other


def _average(counts: Array, values: Array) -> Array:
    return counts @ values / counts.sum(1)


def _ranks(counts: Array, values: Array) -> Array:
    """[B, N] each row's rank within each draw, from 1; ties share their mean rank."""
    order = np.argsort(values, kind="stable")
    _, level, size = np.unique(values, return_inverse=True, return_counts=True)
    tied = np.add.reduceat(counts[:, order], np.cumsum(size) - size, axis=1)
    return (np.cumsum(tied, 1) - (tied - 1) / 2)[:, level]


def accuracy(counts: Array, p: Predictions) -> Array:
    return _average(counts, (p.decided == p.classes).astype(float))


def log_loss(counts: Array, p: Predictions) -> Array:
    return _average(counts, -p.outputs[np.arange(len(p.classes)), p.classes])


def auroc(counts: Array, p: Predictions) -> Array:
    """One class against the rest, averaged over the classes that were drawn."""
    areas = []
    for label in [1] if isinstance(p.head, TwoClasses) else np.unique(p.classes).tolist():
        positive = (p.classes == label).astype(float)
        hits, misses = counts @ positive, counts @ (1 - positive)
        rank_sum = (counts * _ranks(counts, p.scores(label))) @ positive
        areas.append((rank_sum - hits * (hits + 1) / 2) / (hits * misses))
    return _mean_of_defined(np.stack(areas, 1))


def macro_f1(counts: Array, p: Predictions) -> Array:
    labels = np.arange(p.outputs.shape[1])
    actual, chosen = p.classes[:, None] == labels, p.chosen[:, None] == labels
    return _mean_of_defined(2 * (counts @ (actual & chosen)) / (counts @ actual + counts @ chosen))


def f1(counts: Array, p: Predictions) -> Array:
    """Of the second of two classes."""
    return 2 * (counts @ (p.classes & p.decided)) / (counts @ (p.classes + p.decided))


def ece(counts: Array, p: Predictions) -> Array:
    """The gap between confidence and accuracy, over equal-width bins of the confidence."""
    gaps = np.eye(ECE_BINS)[p.confidence_bins] * ((p.chosen == p.classes) - p.confidence)[:, None]
    return np.abs(counts @ gaps).sum(1) / counts.sum(1)


def fpr(counts: Array, p: Predictions) -> Array:
    positive, flagged = _flags(p)
    return counts @ (flagged & ~positive) / (counts @ ~positive)


def recall(counts: Array, p: Predictions) -> Array:
    positive, flagged = _flags(p)
    return counts @ (flagged & positive) / (counts @ positive)


def precision(counts: Array, p: Predictions) -> Array:
    positive, flagged = _flags(p)
    return counts @ (flagged & positive) / (counts @ flagged)


def _flags(p: Predictions) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    assert p.flags is not None
    return p.classes == p.flags.positive, p.flags.flagged


def rmse(counts: Array, p: Predictions) -> Array:
    return np.sqrt(_average(counts, (p.outputs[:, 0] - p.targets) ** 2))


def r2(counts: Array, p: Predictions) -> Array:
    centred = (p.targets - p.targets.mean()).astype(float)
    squares = _average(counts, centred**2)
    variance = squares - _average(counts, centred) ** 2
    return np.where(variance > 1e-12 * squares, 1 - rmse(counts, p) ** 2 / variance, np.nan)


def spearman(counts: Array, p: Predictions) -> Array:
    middle = (counts.sum(1, keepdims=True) + 1) / 2
    a, b = (_ranks(counts, x.astype(float)) - middle for x in (p.outputs[:, 0], p.targets))
    return (counts * a * b).sum(1) / np.sqrt((counts * a * a).sum(1) * (counts * b * b).sum(1))


def _mean_of_defined(values: Array) -> Array:
    return np.nansum(values, 1) / np.isfinite(values).sum(1)


_ALL = (accuracy, auroc, macro_f1, f1, log_loss, ece, fpr, recall, precision, r2, rmse, spearman)
METRICS = {metric.__name__: metric for metric in _ALL}
