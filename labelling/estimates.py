"""A threshold and its error rates on the traffic, from labelled rows of unequal weight."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from labelling.arrays import Indices, Mask, Values
from probeserve.labels import UNKNOWN
from schemas.estimates import Estimate, Share

_NEAR_FLAGS = 2  # an unseen flag is sought among this many times the weight that is flagged
_MOST_UNKNOWN = 0.2


def has_many_unknowns(answers: NDArray[np.int8], weights: Values) -> bool:
    """A row that leaves a label unknown takes the texts that it stands for out of the figures."""
    return bool(weights[answers == UNKNOWN].sum() > _MOST_UNKNOWN * weights.sum())


class Sample(NamedTuple):
    """The rows that answer for one label."""

    scores: Values  # from models that did not learn from the row
    is_positive: Mask
    weights: Values
    clusters: Indices

    @classmethod
    def of(
        cls, scores: Values, answers: NDArray[np.int8], weights: Values, clusters: Indices
    ) -> Self:
        kept = np.flatnonzero((answers != UNKNOWN) & (weights > 0))
        kept = kept[np.argsort(-scores[kept], kind="stable")]  # highest first
        numbered = np.unique(clusters[kept], return_inverse=True)[1]
        return cls(scores[kept].astype(float), answers[kept] == 1, weights[kept], numbered)

    @property
    def has_both_answers(self) -> bool:
        return bool(self.is_positive.any() and not self.is_positive.all())

    def threshold_for(self, rate: float) -> float:
        """The lowest negative that keeps the weight at or above it within the rate."""
        weights = self.weights[~self.is_positive]
        count = np.searchsorted(weights.cumsum(), rate * (weights.sum() + weights.mean()), "right")
        return float(self.scores[~self.is_positive][max(count - 1, 0)])

    def chance_for_best_f1(self) -> float:
        """On calibrated chances, F1 peaks at a threshold of half that peak.

        The peak's own place would move far with a single row.
        """
        hits = (self.weights * self.is_positive).cumsum()
        return float((hits / (hits[-1] + self.weights.cumsum())).max())

    def estimate(self, threshold: float) -> Estimate:
        """A row is flagged if it is above the threshold."""
        flagged, positive = self.scores > threshold, self.is_positive
        if not len(self.weights):
            return Estimate(prevalence=None, precision=None, recall=None, fpr=None)
        reach = _NEAR_FLAGS * self.weights[flagged].sum()
        num_near = np.searchsorted(self.weights.cumsum(), reach) + 1
        # The threshold was set on these flags, so they get a whole row. The rest get half of one.
        a_flag, a_row = _typical(self.weights[:num_near]), _typical(self.weights) / 2
        hits, false_flags = flagged & positive, flagged & ~positive
        return Estimate(
            prevalence=self._share(positive, ~positive, a_row, a_row),
            precision=self._share(hits, false_flags, a_flag, a_flag),
            recall=self._share(hits, positive & ~flagged, a_flag, a_row),
            fpr=self._share(false_flags, ~positive & ~flagged, a_flag, a_row),
        )

    def _share(self, yes: Mask, no: Mask, unseen_yes: float, unseen_no: float) -> Share | None:
        """Each total is taken as a gamma variable with its own mean and variance.

        Each end allows for some more weight on the other side, which the sample has missed.
        """
        if not (yes | no).any():
            return None
        ours, theirs = (
            np.bincount(self.clusters, self.weights * side).astype(float) for side in (yes, no)
        )
        low = _lowest_share(ours, np.append(theirs, unseen_no))
        high = 1 - _lowest_share(theirs, np.append(ours, unseen_yes))
        value = ours.sum() / (ours.sum() + theirs.sum())
        return Share(value=value, interval=(min(low, value), max(high, value)))


def _typical(weights: Values) -> float:
    """The weight of the row that stands for a typical text."""
    return float(weights @ weights / weights.sum())


def _lowest_share(ours: Values, theirs: Values) -> float:
    if not ours.any():
        return 0.0
    our_scale, their_scale = _typical(ours), _typical(theirs)
    unscaled = betaincinv(ours.sum() / our_scale, theirs.sum() / their_scale, 0.025)
    return float(our_scale * unscaled / (our_scale * unscaled + their_scale * (1 - unscaled)))
