"""A regression's metrics and plot. Its outputs are [N, 1] values."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from probeserve.probes.sampling import spread
from schemas.evaluations import Plots
from workers.evaluation.heads.base import Array, Doubt, Predictions, average, ranks
from workers.evaluation.plots import MAX_POINTS

_FAR_MISS = 3  # in typical misses


class ValuePredictions(Predictions):
    @staticmethod
    def constant_guess(train: NDArray[Any]) -> Array:
        return np.array([train.mean()])

    def signs_of_signal(self, metric: str) -> list[tuple[str, ...]]:
        return [(metric,)]

    def doubts(self) -> list[Doubt]:
        values = self.outputs[:, 0]
        misses = np.abs(values - self.targets)
        typical = 1.4826 * float(np.median(misses))  # the standard deviation, were they normal
        far = np.flatnonzero(misses > _FAR_MISS * typical).tolist()
        return [Doubt(at, misses[at] / (typical or 1), float(values[at])) for at in far]

    def plots(self, positive_label: str | None) -> Plots:
        rows = spread(len(self.targets), 2 * MAX_POINTS)
        return Plots(scatter=[(self.targets[row], self.outputs[row, 0]) for row in rows])

    def rmse(self, counts: Array) -> Array:
        return np.sqrt(average(counts, (self.outputs[:, 0] - self.targets) ** 2))

    def r2(self, counts: Array) -> Array:
        centred = (self.targets - self.targets.mean()).astype(float)
        squares = average(counts, centred**2)
        variance = squares - average(counts, centred) ** 2
        return np.where(variance > 1e-12 * squares, 1 - self.rmse(counts) ** 2 / variance, np.nan)

    def spearman(self, counts: Array) -> Array:
        middle = (counts.sum(1, keepdims=True) + 1) / 2
        a, b = (ranks(counts, x.astype(float)) - middle for x in (self.outputs[:, 0], self.targets))
        return (counts * a * b).sum(1) / np.sqrt((counts * a * a).sum(1) * (counts * b * b).sum(1))
