"""A logistic probe for each label against the rest, quick enough to fit after every label."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from labelling.arrays import Features, Indices, Mask, Values
from labelling.pool import Labelled, Pool

_NUM_FOLDS = 5
_PENALTY = 0.2  # on the squared weights, against the summed loss
_BIAS_SCALE, _LEAD_SCALE = 1.0, 0.3  # as features; the larger, the freer the weight
_MOST_OUTSIDE_WEIGHT = 60  # of all rows from outside the traffic, in rows
_MOST_ANSWERS = 200_000  # rows × labels, which bounds the time and memory of a fit
_BLOCK_CELLS = 1 << 21


class Scores(NamedTuple):
    """Both are [N, labels], and are 0 at the boundary between classes of equal weight."""

    fitted: Features  # by the model that learned from every label
    held_out: Features  # by the model that did not learn from the row's fold


class Ranker:
    """Fits one model without each fold, and a last one on all the labels, side by side."""

    def __init__(self, pool: Pool, labelled: Labelled, learns_from: Mask | None = None) -> None:
        self._pool, num_labels = pool, labelled.answers.shape[1]
        self._lead_units = np.ones(num_labels, np.float32)
        if pool.leads is not None:
            self._lead_units = pool.leads[pool.is_usable].std(0).clip(1e-3)
        self._shape = pool.features.shape[1] + 2, _NUM_FOLDS + 1, num_labels
        latest = slice(-(_MOST_ANSWERS // num_labels), None)
        labelled = Labelled(
            labelled.rows[latest], labelled.answers[latest], labelled.chances[latest]
        )
        learns_from = None if learns_from is None else learns_from[latest]
        self._weights = self._solve(labelled, self._row_weights(labelled, learns_from))

    def scores(self, rows: Indices) -> Scores:
        size = max(_BLOCK_CELLS // max(self._weights[0].size, self._shape[0]), 1)
        found = Scores(*np.empty((2, len(rows), self._shape[2]), np.float32))
        for start in range(0, len(rows), size):
            block = slice(start, start + size)
            own = rows[block]
            outputs = _outputs(self._weights, self._pool.features[own], self._leads(own))
            found.fitted[block] = outputs[:, -1]
            found.held_out[block] = outputs[np.arange(len(own)), self._folds(own)]
        return found

    def _folds(self, rows: Indices) -> Indices:
        return self._pool.groups[rows] % _NUM_FOLDS

    def _leads(self, rows: Indices) -> Features:
        if self._pool.leads is None:
            return np.zeros((len(rows), 1), np.float32)
        return self._pool.leads[rows] / self._lead_units

    def _row_weights(self, labelled: Labelled, learns_from: Mask | None) -> Features:
        """[rows, models, labels]. A label's yeses weigh as much as its noes."""
        is_outside = ~self._pool.is_offered[labelled.rows]
        outside_weight = min(1, _MOST_OUTSIDE_WEIGHT / max(is_outside.sum(), 1))
        own = np.where(is_outside, outside_weight, 1.0) * (
            1 if learns_from is None else learns_from
        )
        by_model = own[:, None] * (self._folds(labelled.rows)[:, None] != range(_NUM_FOLDS + 1))
        yes, no = (by_model[:, :, None] * (labelled.answers == said)[:, None] for said in (1, 0))
        half = (yes + no).sum(0) / 2
        balanced = half * (yes / yes.sum(0).clip(1e-9) + no / no.sum(0).clip(1e-9))
        return balanced.astype(np.float32)

    def _solve(self, labelled: Labelled, row_weights: Features) -> Features:
        features, leads = self._pool.features[labelled.rows], self._leads(labelled.rows)
        signs = np.where(labelled.answers == 1, 1, -1).astype(np.float32)[:, None]

        def loss_and_gradient(flat: Values) -> tuple[float, Values]:
            weights = flat.reshape(self._shape).astype(np.float32)
            margins = signs * _outputs(weights, features, leads)
            loss = (row_weights * np.logaddexp(0, -margins)).sum(dtype=float)
            slopes = -signs * row_weights * expit(-margins)
            parts = (
                np.tensordot(features, slopes, (0, 0)),
                _BIAS_SCALE * slopes.sum(0, keepdims=True),
                _LEAD_SCALE * (slopes * leads[:, None]).sum(0, keepdims=True),
            )
            gradient = np.concatenate(parts).ravel() + _PENALTY * flat
            return loss + _PENALTY * (flat @ flat) / 2, gradient

        start, limits = np.zeros(np.prod(self._shape)), {"maxiter": 60, "ftol": 1e-6}
        found = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=limits)
        return found.x.reshape(self._shape).astype(np.float32)


def _outputs(weights: Features, features: Features, leads: Features) -> Features:
    """[rows, models, labels]. With no labels at all, they are the starting probe's leads."""
    by_lead = (1 + _LEAD_SCALE * weights[-1]) * leads[:, None]
    return np.tensordot(features, weights[:-2], 1) + _BIAS_SCALE * weights[-2] + by_lead
