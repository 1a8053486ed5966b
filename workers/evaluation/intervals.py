"""From a statistic's bootstrap draws to an interval that holds the truth 95 times in 100."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import stdtrit

Interval = tuple[float, float]

_Z = 1.96
_HAIR = 1e-12


class Estimate(NamedTuple):
    value: float
    interval: Interval


def effective_count(clusters: NDArray[np.int64]) -> float:
    """How many equal clusters would say as much, if the rows of each were alike (Kish)."""
    return len(clusters) ** 2 / float((np.bincount(clusters).astype(float) ** 2).sum())


def percentiles(draws: NDArray[np.float64], count: float) -> Interval:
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


def share_interval(share: float, clusters: NDArray[np.int64]) -> Interval:
    """No share proves more than a perfect one would on so few clusters."""
    low, high = wilson(share, len(clusters))
    count = effective_count(clusters)
    return min(low, wilson(1, count)[0]), max(high, wilson(0, count)[1])


def f1_estimate(
    actual: NDArray[np.bool_], predicted: NDArray[np.bool_], clusters: NDArray[np.int64]
) -> Estimate:
    """F1 is 2J / (1 + J), where J is the share of hits among the hits, misses and false alarms."""
    involved = actual | predicted
    share = float(np.mean((actual & predicted)[involved]))
    value, low, high = (
        2 * j / (1 + j) for j in (share, *share_interval(share, clusters[involved]))
    )
    return Estimate(value, (low, high))


def auroc_estimate(area: float, actual: NDArray[np.bool_], clusters: NDArray[np.int64]) -> Estimate:
    """It rests on the rarer side, however many rows the other has."""
    sides = clusters[actual], clusters[~actual]
    low, high = _newcombe(area, *map(len, sides))
    least = _newcombe(1, *map(effective_count, sides))[0]  # as in `share_interval`
    return Estimate(area, (min(low, least), max(high, 1 - least)))


def _newcombe(area: float, num_positives: float, num_negatives: float) -> Interval:
    """Wilson's construction, with Hanley and McNeil's variance of an AUROC made symmetric."""
    others = (num_positives + num_negatives) / 2 - 1

    def excess(x: float) -> float:
        dependence = 1 + others * ((1 - x) / (2 - x) + x / (1 + x))
        return (x - area) ** 2 - _Z**2 * x * (1 - x) * dependence / (num_positives * num_negatives)

    low = brentq(excess, 0, min(area, 1 - _HAIR)) if area > _HAIR else 0
    high = brentq(excess, max(area, _HAIR), 1) if area < 1 - _HAIR else 1
    return low, high


def mean_interval(parts: Sequence[Estimate]) -> Interval:
    """The parts' distances to their own ends add as independent errors do, on each side."""
    values = np.array([part.value for part in parts])
    errors = np.array([part.interval for part in parts]) - values[:, None]
    below, above = np.linalg.norm(errors, axis=0) / len(parts)
    return float(values.mean() - below), float(values.mean() + above)
