"""The metrics and plots of classes. Their outputs are [N, C] log-probabilities."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from probeserve.types import Scores
from schemas.evaluations import Plots
from workers.evaluation import plots
from workers.evaluation.heads.base import Array, Doubt, Mask, Predictions, average, ranks
from workers.evaluation.intervals import Estimate, auroc_estimate, f1_estimate


class ClassPredictions(Predictions):
    @staticmethod
    def constant_guess(train: NDArray[Any]) -> Array:
        return np.log(np.bincount(train) / len(train))

    @cached_property
    def classes(self) -> NDArray[np.int64]:
        return self.targets.astype(np.int64)

    @cached_property
    def chosen(self) -> NDArray[np.int64]:
        return self.outputs.argmax(1)

    @cached_property
    def confidence(self) -> Array:
        return np.exp(self.outputs.max(1))

    @property
    def deciding_metric(self) -> str:
        is_lopsided = np.bincount(self.classes).max() > 0.75 * len(self.classes)
        return "macro_f1" if is_lopsided else "accuracy"

    @property
    def ranked(self) -> list[int]:
        """The classes that have an ROC curve."""
        return np.unique(self.classes).tolist()

    def ranking(self, label: int) -> Array:
        return self.outputs[:, label]

    def by_class(self, metric: str, clusters: NDArray[np.int64]) -> list[Estimate]:
        if metric == "macro_f1":
            present = np.union1d(self.classes, self.chosen)
            return [f1_estimate(self.classes == k, self.chosen == k, clusters) for k in present]
        if metric == "auroc":
            once = np.ones((1, len(self.classes)))
            areas = {k: float(self._area(once, k)[0]) for k in self.ranked}
            return [auroc_estimate(area, self.classes == k, clusters) for k, area in areas.items()]
        return []

    def chances(self, labels: list[str]) -> Array:
        return np.exp(self.outputs[:, list(map(self.head.labels.index, labels))])

    def answers(self, labels: list[str]) -> Mask:
        return self.classes[:, None] == list(map(self.head.labels.index, labels))

    def scores(self, at: int) -> Scores:
        chances = dict(zip(self.head.labels, np.exp(self.outputs[at]).tolist(), strict=True))
        return {"label": self.head.labels[self.chosen[at]], "probabilities": chances}

    def doubts(self) -> list[Doubt]:
        """Where the probe is surer of another class than it usually is of that class's own rows."""
        classes, chosen, labels = self.classes, self.chosen, self.head.labels
        own = np.exp(self.outputs[np.arange(len(classes)), classes])
        sizes = np.bincount(classes, None, len(labels)).clip(1)
        usual = np.bincount(classes, own, len(labels)) / sizes
        suspects = np.flatnonzero((chosen != classes) & (self.confidence >= usual[chosen])).tolist()
        return [Doubt(at, 1 - own[at], labels[chosen[at]], labels[classes[at]]) for at in suspects]

    def plots(self, positive_label: str | None) -> Plots:
        labels, classes = self.head.labels, self.classes
        drawn = sorted(self.ranked, key=lambda k: -(classes == k).sum())[: plots.MAX_CURVES]
        if positive_label:
            drawn = [labels.index(positive_label)]
        drawn = [k for k in drawn if 0 < (classes == k).mean() < 1]
        cells, sizes = np.unique(np.stack([classes, self.chosen], 1), axis=0, return_counts=True)
        return Plots(
            roc={labels[k]: plots.roc(self.ranking(k), classes == k) for k in drawn},
            calibration=plots.calibration(self.confidence, self.chosen == classes),
            confusion=np.column_stack([cells, sizes]).tolist(),
        )

    def accuracy(self, counts: Array) -> Array:
        return average(counts, (self.chosen == self.classes).astype(float))

    def log_loss(self, counts: Array) -> Array:
        return average(counts, -self.outputs[np.arange(len(self.classes)), self.classes])

    def auroc(self, counts: Array) -> Array:
        """One class against the rest, averaged over the classes that were drawn."""
        return _mean_of_defined(np.stack([self._area(counts, k) for k in self.ranked], 1))

    def _area(self, counts: Array, label: int) -> Array:
        positive = (self.classes == label).astype(float)
        hits, misses = counts @ positive, counts @ (1 - positive)
        rank_sum = (counts * ranks(counts, self.ranking(label))) @ positive
        return (rank_sum - hits * (hits + 1) / 2) / (hits * misses)

    def macro_f1(self, counts: Array) -> Array:
        labels = np.arange(self.outputs.shape[1])
        actual, chosen = self.classes[:, None] == labels, self.chosen[:, None] == labels
        hits = counts @ (actual & chosen)
        return _mean_of_defined(2 * hits / (counts @ actual + counts @ chosen))

    def ece(self, counts: Array) -> Array:
        """The gap between confidence and accuracy, over equal-width bins of the confidence."""
        in_bin = np.eye(plots.NUM_BINS)[plots.bins_of(self.confidence)]
        gaps = in_bin * ((self.chosen == self.classes) - self.confidence)[:, None]
        return np.abs(counts @ gaps).sum(1) / counts.sum(1)

    def fpr(self, counts: Array) -> Array:
        positive, flagged = self._positive_and_flagged
        return counts @ (flagged & ~positive) / (counts @ ~positive)

    def recall(self, counts: Array) -> Array:
        positive, flagged = self._positive_and_flagged
        return counts @ (flagged & positive) / (counts @ positive)

    def precision(self, counts: Array) -> Array:
        positive, flagged = self._positive_and_flagged
        return counts @ (flagged & positive) / (counts @ flagged)

    @cached_property
    def _positive_and_flagged(self) -> tuple[Mask, Mask]:
        assert self.flags is not None
        return self.answers(self.flags.labels)[:, 0], self.flags.flagged[:, 0]


class TwoClassPredictions(ClassPredictions):
    @property
    def ranked(self) -> list[int]:
        return [1]

    def ranking(self, label: int) -> Array:
        """The log-odds, which do not round to a tie when the probe is sure."""
        return self.outputs[:, label] - self.outputs[:, 1 - label]


def _mean_of_defined(values: Array) -> Array:
    return np.nansum(values, 1) / np.isfinite(values).sum(1)
