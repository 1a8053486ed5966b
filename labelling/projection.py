"""From a row's mean activations to the short vector that ranks it. It needs no labels."""

from typing import NamedTuple, Self

import numpy as np

from labelling.arrays import Features

NUM_FEATURES = 256
SAMPLE_ROWS = 2048
_WHITENING = 0.5  # the power of each axis's standard deviation that is divided out


class Projection(NamedTuple):
    center: Features  # [D]
    axes: Features  # [D, features]

    @classmethod
    def of(cls, sample: Features) -> Self:
        """The principal axes of some rows [N, D], once each column is standardised."""
        center, spread = sample.mean(0), sample.std(0)
        spread = np.maximum(spread, spread.mean() / 100 + 1e-6)
        _, sizes, axes = np.linalg.svd((sample - center) / spread, full_matrices=False)
        # Past the sample's rank an axis holds only rounding, which must not be blown up.
        gains = np.maximum(sizes[:NUM_FEATURES], sizes[0] / 100 + 1e-6) ** -_WHITENING
        return cls(center, np.ascontiguousarray(axes[:NUM_FEATURES].T * gains / spread[:, None]))

    def apply(self, means: Features) -> Features:
        """Each has length 1, so that a product of two is their cosine."""
        features = (means - self.center) @ self.axes
        return features / np.linalg.norm(features, axis=1, keepdims=True).clip(1e-12)
