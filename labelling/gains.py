"""Whether the latest labels still improve the ranking."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from labelling.arrays import Features, Values
from labelling.pool import Labelled, Pool
from labelling.ranker import Ranker
from probeserve.labels import UNKNOWN
from schemas.estimates import Gain

_MIN_LABELS, _MIN_POSITIVES = 150, 20
_LATEST_SHARE = 1 / 3
_NUM_DRAWS, _MOST_COLUMNS = 100, 32
SMALL_GAIN = 0.03


def recent_gain(
    pool: Pool, labelled: Labelled, held_out: Features, weights: Values, columns: Sequence[int]
) -> Gain | None:
    """What the ranker would lose without the latest third of the traffic's labels."""
    in_traffic = np.flatnonzero(weights)
    answers = labelled.answers[in_traffic]
    columns = [k for k in columns if (answers[:, k] == 1).sum() >= _MIN_POSITIVES][:_MOST_COLUMNS]
    if len(in_traffic) < _MIN_LABELS or not columns:
        return None
    latest = in_traffic[-int(_LATEST_SHARE * len(in_traffic)) :]
    is_earlier = ~np.isin(np.arange(len(weights)), latest)
    before = Ranker(pool, labelled, is_earlier).scores(labelled.rows).held_out
    groups, clusters = np.unique(pool.groups[labelled.rows], return_inverse=True)

    # A Bayesian bootstrap. The first column is the sample itself.
    factors = np.random.default_rng(0).exponential(size=(len(groups), 1 + _NUM_DRAWS))
    factors[:, 0] = 1
    resampled = weights[:, None] * factors[clusters]

    def over_labels(scores: Features) -> Values:
        each = [
            average_precisions(scores[:, k], labelled.answers[:, k], resampled) for k in columns
        ]
        return np.mean(each, 0)

    gains = over_labels(held_out) - over_labels(before)
    low, high = gains[0] + np.array([-1.96, 1.96]) * gains[1:].std()
    return Gain(num_labels=len(latest), value=gains[0], interval=(low, high))


def average_precisions(scores: Features, answers: NDArray[np.int8], weights: Values) -> Values:
    """The average precision under each column of `weights` [rows, draws]."""
    order = np.argsort(-scores)
    known = weights[order] * (answers[order, None] != UNKNOWN)
    found = known * (answers[order, None] == 1)
    return (found * found.cumsum(0) / known.cumsum(0).clip(1e-12)).sum(0) / found.sum(0)
