"""The metrics and plots of categories, each as two classes. Their outputs are [N, K] log-odds."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from probeserve.labels import UNKNOWN
from probeserve.probes.heads.base import THRESHOLD_METRICS
from probeserve.probes.heads.categories import as_classes
from schemas.evaluations import Plots
from workers.evaluation import plots
from workers.evaluation.heads.base import Array, Flags, Predictions, Sample, Subset, average
from workers.evaluation.heads.classes import TwoClassPredictions
from workers.evaluation.intervals import Estimate, f1_estimate

_METRICS = ("auroc", "f1", "accuracy", "log_loss", "ece")


class _OneCategory(TwoClassPredictions):
    """On the rows where it is known. With a threshold, its flags are what it predicts."""

    @property
    def metrics(self) -> tuple[str, ...]:
        return _METRICS + (THRESHOLD_METRICS if self.flags else ())

    @cached_property
    def _decided(self) -> NDArray[np.int64]:
        return self.flags.flagged[:, 0].astype(np.int64) if self.flags else self.chosen

    def by_class(self, metric: str, clusters: NDArray[np.int64]) -> list[Estimate]:
        if metric == "f1":
            return [f1_estimate(self.classes == 1, self._decided == 1, clusters)]
        return super().by_class(metric, clusters)

    def accuracy(self, counts: Array) -> Array:
        return average(counts, (self._decided == self.classes).astype(float))

    def f1(self, counts: Array) -> Array:
        hits = counts @ (self.classes & self._decided)
        return 2 * hits / (counts @ (self.classes + self._decided))


class CategoryPredictions(Predictions):
    @staticmethod
    def constant_guess(train: NDArray[Any]) -> Array:
        return np.log((train == 1).sum(0) / (train == 0).sum(0))

    @cached_property
    def questions(self) -> dict[str | None, Subset]:
        labels = enumerate(self.head.labels)
        return {label: Subset(self._known(k), self._one(k)) for k, label in labels}

    def summarise(self, by_question: Sequence[dict[str, Sample]]) -> dict[str, Sample]:
        """Averages. A draw that misses a rare category takes its value, or they would jump."""
        found = {}
        for name in (*_METRICS, *THRESHOLD_METRICS):
            if defined := [samples[name] for samples in by_question if name in samples]:
                filled = [
                    [np.where(np.isfinite(x), x, one.by_seed[0]) for x in one] for one in defined
                ]
                means = (np.mean(alike, 0) for alike in zip(*filled, strict=True))
                found["macro_f1" if name == "f1" else name] = Sample(*means)
        return found

    def chances(self, labels: list[str]) -> Array:
        return np.exp(-np.logaddexp(0, -self.outputs[:, list(map(self.head.labels.index, labels))]))

    def answers(self, labels: list[str]) -> NDArray[Any]:
        return self.targets[:, list(map(self.head.labels.index, labels))]

    def plots(self, positive_label: str | None) -> Plots:
        each = {label: self._one(k) for k, label in enumerate(self.head.labels)}
        mixed = [label for label, p in each.items() if 0 < p.classes.sum() < len(p.classes)]
        drawn = sorted(mixed, key=lambda label: -each[label].classes.sum())[: plots.MAX_CURVES]
        confidence = np.concatenate([p.confidence for p in each.values()])
        is_right = np.concatenate([p.chosen == p.classes for p in each.values()])
        return Plots(
            roc={c: plots.roc(each[c].ranking(1), each[c].classes == 1) for c in drawn},
            calibration=plots.calibration(confidence, is_right),
        )

    def _known(self, k: int) -> NDArray[np.int64]:
        return np.flatnonzero(self.targets[:, k] != UNKNOWN)

    def _one(self, k: int) -> _OneCategory:
        rows, label = self._known(k), self.head.labels[k]
        logs = -np.logaddexp(0, self.outputs[rows, k, None] * [1, -1])
        flags = self.flags and Flags([label], self.flags.flagged[rows, k, None])
        return _OneCategory(as_classes(label), self.targets[rows, k], logs, flags)
