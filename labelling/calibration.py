"""Where a ranker's scores reach a given probability on the traffic."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from labelling.arrays import Values
from labelling.estimates import Sample


def score_at(sample: Sample, chance: float) -> float:
    """By Platt scaling, on the weighted rows."""
    weights, inputs = sample.weights / sample.weights.mean(), np.vander(sample.scores, 2)
    num_yes, num_no = sample.is_positive.sum(), (~sample.is_positive).sum()
    # Softened targets keep the slope finite when the scores part the rows perfectly.
    targets = np.where(sample.is_positive, 1 - 1 / (num_yes + 2), 1 / (num_no + 2))

    def loss_and_gradient(line: Values) -> tuple[float, Values]:
        logits = inputs @ line
        loss = weights @ (np.logaddexp(0, logits) - targets * logits)
        return loss, (weights * (expit(logits) - targets)) @ inputs

    rising = [(0.01, None), (None, None)]
    slope, shift = minimize(loss_and_gradient, [1, 0], jac=True, bounds=rising).x
    return float((logit(chance) - shift) / slope)
