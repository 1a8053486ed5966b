"""A threshold that holds a false-positive rate on texts like the validation rows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, expit, logit

from schemas.probes import Threshold
from workers.evaluation.heads.base import Array, Flags, Predictions
from workers.evaluation.intervals import Interval, effective_count

# With fewer negatives above it than this, a threshold's true rate is little better than a guess.
_MIN_FALSE_POSITIVES = 3
_TIE, _MARGIN, _MANY_TIES = 1e-4, 1e-2, 5  # the first two are in log-odds


def choose_thresholds(
    validation: Predictions, labels: list[str], rate: float
) -> Iterator[Threshold]:
    chances, answers = validation.chances(labels), validation.answers(labels)
    for k, label in enumerate(labels):
        negatives = chances[answers[:, k] == 0, k]
        value = value_for(negatives, rate)
        yield Threshold(value=value, label=label, target_fpr=rate, num_negatives=len(negatives))


def value_for(negatives: Array, rate: float) -> float:
    """A new negative exceeds the k-th highest of n with probability k / (n + 1)."""
    k = max(math.floor((len(negatives) + 1) * rate), 1)
    return clear_of_ties(negatives, float(np.sort(negatives)[-k]))


def clear_of_ties(negatives: Array, value: float) -> float:
    """Texts whose peak is in a shared opening tie, and rounding would then flag half of them."""
    if not 0 < value < 1:
        return value
    is_tied = np.abs(logit(negatives) - logit(value)) < _TIE
    return float(expit(logit(value) + _MARGIN)) if is_tied.sum() >= _MANY_TIES else value


def expected_rate(negatives: Array, clusters: NDArray[np.int64], value: float) -> float:
    """On few negatives, it is far above the rate that was asked for."""
    above, below = _rate_shape(negatives, clusters, value)
    return above / (above + below)


def rate_interval(negatives: Array, clusters: NDArray[np.int64], value: float) -> Interval:
    low, high = betaincinv(*_rate_shape(negatives, clusters, value), [0.025, 0.975])
    return float(low), float(high)


def _rate_shape(negatives: Array, clusters: NDArray[np.int64], value: float) -> tuple[float, float]:
    """A threshold's true rate follows Beta(k, n + 1 − k). Clustered rows count as fewer."""
    k, weight = int((negatives > value).sum()) + 1, effective_count(clusters) / len(negatives)
    return (k - 1) * weight + 1, (len(negatives) + 1 - k) * weight


def with_flags(p: Predictions, thresholds: Sequence[Threshold]) -> Predictions:
    if not thresholds:
        return p
    labels, values = [one.label for one in thresholds], [one.value for one in thresholds]
    return replace(p, flags=Flags(labels, p.chances(labels) > values))


def negatives_needed(target_fpr: float) -> int:
    return math.ceil(_MIN_FALSE_POSITIVES / max(target_fpr, 1e-12))
