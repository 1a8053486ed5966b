"""A threshold that holds a false-positive rate on texts like the validation rows."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from probeserve.probes.heads import Categories
from schemas.probes import Threshold
from workers.evaluation.intervals import Interval, effective_count
from workers.evaluation.metrics import Array, Flags, Predictions

# With fewer negatives above it than this, a threshold's true rate is little better than a guess.
_MIN_FALSE_POSITIVES = 3


def choose_thresholds(validation: Predictions, label: str | None, rate: float) -> list[Threshold]:
    """For that class, or for each category."""
    if label is not None:
        return [choose_threshold(validation, label, rate)]
    return [choose_threshold(p, category, rate) for category, (_, p) in validation.by_label.items()]


def choose_threshold(validation: Predictions, label: str, target_fpr: float) -> Threshold:
    index = validation.head.labels.index(label)
    negatives = np.exp(validation.outputs[validation.classes != index, index])
    value = value_for(negatives, target_fpr)
    return Threshold(value=value, label=label, target_fpr=target_fpr, num_negatives=len(negatives))


def value_for(negatives: Array, rate: float) -> float:
    """A new negative passes the k-th highest of n with probability k / (n + 1)."""
    k = max(math.floor((len(negatives) + 1) * rate), 1)
    return float(np.sort(negatives)[-k])


def rate_interval(negatives: Array, clusters: NDArray[np.int64], value: float) -> Interval:
    """That probability follows Beta(k, n + 1 − k). Clustered rows count as fewer."""
    k, weight = int((negatives > value).sum()) + 1, effective_count(clusters) / len(negatives)
    shape = (k - 1) * weight + 1, (len(negatives) + 1 - k) * weight
    draws = np.random.default_rng(0).beta(*shape, size=200_000)
    low, high = np.quantile(draws, [0.025, 0.975])
    return float(low), float(high)


def with_flags(p: Predictions, thresholds: Sequence[Threshold]) -> Predictions:
    if not thresholds:
        return p
    if isinstance(p.head, Categories):
        chances = np.exp(-np.logaddexp(0, -p.outputs))
        return replace(p, flags=Flags(1, chances > [one.value for one in thresholds]))
    (threshold,) = thresholds
    index = p.head.labels.index(threshold.label)
    return replace(p, flags=Flags(index, np.exp(p.outputs[:, index]) > threshold.value))


def negatives_needed(target_fpr: float) -> int:
    return math.ceil(_MIN_FALSE_POSITIVES / max(target_fpr, 1e-12))
