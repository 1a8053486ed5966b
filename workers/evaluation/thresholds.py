"""A threshold that holds a false-positive rate on texts like the validation rows."""

import math
from dataclasses import replace

import numpy as np

from schemas.probes import Threshold
from workers.evaluation.metrics import Flags, Predictions

# With fewer negatives above it than this, a threshold's true rate is little better than a guess.
_MIN_FALSE_POSITIVES = 3


def choose_threshold(validation: Predictions, label: str, target_fpr: float) -> Threshold:
    """A new negative passes the k-th highest of n with probability k / (n + 1)."""
    index = validation.head.labels.index(label)
    negatives = np.sort(np.exp(validation.outputs[validation.classes != index, index]))
    k = max(math.floor((len(negatives) + 1) * target_fpr), 1)
    return Threshold(
        value=negatives[-k], label=label, target_fpr=target_fpr, num_negatives=len(negatives)
    )


def with_flags(p: Predictions, threshold: Threshold | None) -> Predictions:
    if threshold is None:
        return p
    index = p.head.labels.index(threshold.label)
    return replace(p, flags=Flags(index, np.exp(p.outputs[:, index]) > threshold.value))


def negatives_needed(target_fpr: float) -> int:
    return math.ceil(_MIN_FALSE_POSITIVES / max(target_fpr, 1e-12))
