"""The curves of a report, thinned to a size that does not grow with the test set."""

import numpy as np
from numpy.typing import NDArray

from probeserve.probes.sampling import spread
from schemas.evaluations import CalibrationBin, Point

MAX_CURVES, MAX_POINTS, NUM_BINS = 8, 100, 10


def bins_of(confidence: NDArray[np.float64]) -> NDArray[np.int64]:
    return np.minimum((confidence * NUM_BINS).astype(int), NUM_BINS - 1)


def calibration(
    confidence: NDArray[np.float64], is_right: NDArray[np.bool_]
) -> list[CalibrationBin]:
    bins = bins_of(confidence)
    return [
        CalibrationBin(
            confidence=confidence[rows].mean(), accuracy=is_right[rows].mean(), num_rows=rows.sum()
        )
        for rows in (bins == at for at in np.unique(bins))
    ]


def roc(scores: NDArray[np.float64], positive: NDArray[np.bool_]) -> list[Point]:
    order = np.argsort(-scores)
    ends = np.flatnonzero(np.diff(scores[order], append=-np.inf))  # ties move together
    ends = ends[[*spread(len(ends) - 1, MAX_POINTS), -1]]
    rates = [np.cumsum(side[order])[ends] / side.sum() for side in (~positive, positive)]
    return [(0, 0), *zip(*np.round(rates, 4).tolist(), strict=True)]
