"""What a ranking is made from: a project's rows as arrays, and the labels so far."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelling.arrays import Features, Indices, Mask, Values
from labelling.projection import NUM_FEATURES

_NEAR_DUPLICATE = 0.6, 0.95  # the least and the most
_MOST_PAIRS_ALIKE, _SAMPLE_ROWS = 0.02, 1000


@dataclass(frozen=True)
class Pool:
    features: Features  # [N, features]
    first: Indices  # [N] the first row with the same text, which stands for all its copies
    counts: Values  # [N] at such a row, the texts of the traffic that it stands for; else 0
    groups: Indices  # [N] equal for rows that must be held out together
    is_usable: Mask  # [N] it was read, and is not a test row
    leads: Features | None = None  # [N, labels] a probe's log-odds, less those of its threshold
    is_uncounted: Mask | None = None  # [N] it is offered, though it stands for none of the traffic

    @cached_property
    def is_offered(self) -> Mask:
        is_counted = self.counts > 0
        return is_counted if self.is_uncounted is None else is_counted | self.is_uncounted

    @property
    def stands_for_nothing(self) -> bool:
        """It has rows to label, but they are no sample of any traffic."""
        return bool(self.is_offered.any() and not self.counts.any())

    @cached_property
    def near_duplicate(self) -> float:
        """The cosine above which two rows are too alike for one batch.

        Most pairs that share 70% of their words are above the least value. It rises where many
        texts share a template, since those may still differ in what matters.
        """
        traffic = np.flatnonzero(self.is_offered)
        sample = self.features[np.random.default_rng(0).permutation(traffic)[:_SAMPLE_ROWS]]
        cosines = (sample @ sample.T)[np.triu_indices(len(sample), 1)]
        usual = np.quantile(cosines, 1 - _MOST_PAIRS_ALIKE) if len(cosines) else 0
        return float(np.clip(usual, *_NEAR_DUPLICATE))

    @property
    def num_bytes(self) -> int:
        return sum(part.nbytes for part in vars(self).values() if isinstance(part, np.ndarray))


def bytes_needed(num_rows: int, num_labels: int) -> int:
    """To keep a pool and rank it."""
    return num_rows * (4 * NUM_FEATURES + 256 + 32 * num_labels)


class Labelled(NamedTuple):
    """Distinct texts, in the order of labelling."""

    rows: Indices
    answers: NDArray[np.int8]  # [rows, labels]: 1, 0 or UNKNOWN
    chances: Values  # the probability with which each was drawn; NaN if it was not drawn

    @property
    def is_random(self) -> Mask:
        return np.isfinite(self.chances)
