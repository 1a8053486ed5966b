"""From a statistic's bootstrap draws to an interval that holds the truth 95 times in 100."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from workers.evaluation.heads.base import Array

Interval = tuple[float, float]

_Z = 1.96


def effective_count(clusters: NDArray[np.int64]) -> float:
    """How many equal clusters would say as much, if the rows of each were alike (Kish)."""
    return len(clusters) ** 2 / float((np.bincount(clusters).astype(float) ** 2).sum())


def percentiles(draws: Array, count: float) -> Interval:
    """Widened as Student's t is, since the bootstrap is too sure of itself on few clusters."""
    count = max(count, 2)
    student = stdtrit(count - 1, 0.975)
    widening = student / _Z * (count / (count - 1)) ** 0.5
    low, middle, high = np.quantile(draws[np.isfinite(draws)], [0.025, 0.5, 0.975])
    return float(middle + widening * (low - middle)), float(middle + widening * (high - middle))


def wilson(share: float, count: float) -> Interval:
    """For a share of independent trials. It does not shrink to a point at 0 or 1."""
    middle = (share * count + _Z**2 / 2) / (count + _Z**2)
    half = _Z * (share * (1 - share) * count + _Z**2 / 4) ** 0.5 / (count + _Z**2)
    return middle - half, middle + half
