"""Rows drawn with known probabilities, and the weights that let them stand for the unlabelled."""

import numpy as np

from labelling.arrays import Features, Indices, Values
from labelling.pool import Labelled

MIN_RANDOM_ROWS = 10
_TILT, _FLOOR = 0.5, 0.02  # the top row is 7 times as likely as the bottom one
_ROWS_A_STRATUM = 5


def draw(
    scores: Features, counts: Values, size: int, generator: np.random.Generator
) -> tuple[Indices, Values]:
    """Places in `scores`, each with its probability given the draws before it.

    High scores are favoured, since precision and a threshold rest on those rows.
    """
    _, level = np.unique(-scores, return_inverse=True)
    by_level = np.bincount(level, counts)
    share_above = (by_level.cumsum() - by_level / 2)[level] / counts.sum()
    sizes = counts * (share_above + _FLOOR) ** -_TILT
    # Exponential clocks ring in the order of drawing without replacement.
    order = np.argsort(generator.exponential(size=len(sizes)) / sizes)
    sizes_left = sizes[order][::-1].cumsum()[::-1]
    return order[:size], (sizes[order] / sizes_left)[:size]


def weigh(scores: Features, counts: Values, labelled: Labelled, rest: Indices) -> Values | None:
    """How many rows of the traffic each labelled row stands for; None with too few random rows.

    A row stands for its own copies. The random rows also share out `rest`, the unlabelled rows,
    in inverse proportion to their probabilities. They do so within strata of the held-out score,
    because labelling goes on emptying some scores after a row is drawn.
    """
    weights = counts[labelled.rows].copy()
    if not len(rest):
        return weights if weights.any() else None
    drawn = np.flatnonzero(labelled.is_random)
    if len(drawn) < MIN_RANDOM_ROWS:
        return None
    own_scores = scores[labelled.rows[drawn]]
    inner_ends = np.linspace(0, 1, len(drawn) // _ROWS_A_STRATUM + 1)[1:-1]
    cuts = np.unique(np.quantile(own_scores, inner_ends))
    filled, stratum = np.unique(np.searchsorted(cuts, own_scores), return_inverse=True)
    cuts = cuts[filled[:-1]]  # ties may leave a stratum empty, and it then joins the next
    unlabelled = np.bincount(np.searchsorted(cuts, scores[rest]), counts[rest], len(filled))
    inverse = weights[drawn] / labelled.chances[drawn]
    weights[drawn] += inverse * (unlabelled / np.bincount(stratum, inverse))[stratum]
    return weights
