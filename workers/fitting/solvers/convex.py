"""L2-regularised logistic or least-squares regression, with its strength chosen on held-out rows.

All of a holdout's models are one batch, since reading the features is most of the cost.
"""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from workers.fitting.basis import WHITENINGS, Basis
from workers.fitting.calibration import Calibration, calibrate
from workers.fitting.problem import Holdout, Problem
from workers.fitting.solvers.products import Features, mean_squares, weigh_rows

# For features of norm about 1; strongest first, so that each solve starts near its answer.
STRENGTHS = tuple(10 ** (-half / 2) for half in range(3, 14))


@dataclass(frozen=True)
class Solution:
    weight: Tensor  # [M, K, F]
    bias: Tensor  # [M, K]
    center: Tensor  # [F], subtracted from the features
    calibration: Calibration
    hyperparameters: dict[str, float]

    def about(self, center: Tensor) -> tuple[Tensor, Tensor]:
        """The weight and bias of the same models, for features with another centre."""
        return self.weight, self.bias + self.weight @ (center - self.center)


def solve(
    problem: Problem,
    holdout: Holdout,
    features: Features,
    strength: float,
    weight: Tensor,
    bias: Tensor,
) -> tuple[Tensor, Tensor]:
    """Minimises mean loss + strength·‖w‖²/2 by L-BFGS, from the given weight and bias."""
    shares = holdout.trains_on / holdout.trains_on.sum(1, keepdim=True)
    # Features come in principal axes, where this diagonal is close to the whole Hessian.
    step = (0.1 * mean_squares(features) + strength).rsqrt()
    scaled, bias = (weight / step).requires_grad_(), (bias / 3).requires_grad_()
    optimiser = torch.optim.LBFGS(
        [scaled, bias],
        max_iter=100,
        history_size=8,
        tolerance_change=1e-6,
        line_search_fn="strong_wolfe",
    )

    def objective() -> Tensor:
        problem.check_stop()
        optimiser.zero_grad()
        w = scaled * step
        fit = (problem.head.losses(_outputs(features, w, 3 * bias), problem.targets) * shares).sum()
        total = fit + strength * w.square().sum() / 2
        total.backward()
        return total.detach()

    optimiser.step(objective)
    return scaled.detach() * step, 3 * bias.detach()


def search(problem: Problem, holdout: Holdout, features: Features) -> Solution:
    """Weakens the penalty until held-out rows stop gaining. `features` [N, F] are centred."""
    weight = holdout.trains_on.new_zeros(holdout.num_models, problem.num_outputs, features.shape[1])
    bias = weight.new_zeros(weight.shape[:2])
    best, misses = None, 0
    for strength in STRENGTHS:
        weight, bias = solve(problem, holdout, features, strength, weight, bias)
        found = calibrate(problem, holdout, holdout.validation(_outputs(features, weight, bias)))
        misses = 0 if best is None or found.loss < best.calibration.loss * 0.999 else misses + 1
        if best is None or not misses:
            best = Solution(weight, bias, weight.new_zeros(()), found, {"l2": strength})
        # Under the strongest penalties the loss is flat, and may not have begun to fall.
        if misses >= 2 and strength < 1e-3:
            break
    assert best is not None
    return best


def search_linear(problem: Problem, holdout: Holdout, vectors: Tensor) -> Solution:
    """The best linear probe on `vectors` [N, D], with its weights in their own space."""
    train = vectors[: problem.num_train]
    basis = Basis.of(train, train.mean(0))
    projected, candidates = basis.project(vectors), []
    for whitening in WHITENINGS:
        gains = basis.gains(whitening)
        found = search(problem, holdout, projected * gains)
        weight = (found.weight * gains) @ basis.axes.T
        chosen = found.hyperparameters | {"whitening": whitening}
        unwhitened = replace(found, weight=weight, center=basis.center, hyperparameters=chosen)
        candidates.append(unwhitened)
    return min(candidates, key=lambda found: found.calibration.loss)


def _outputs(features: Features, weight: Tensor, bias: Tensor) -> Tensor:
    flat = weigh_rows(weight.flatten(0, 1), features)  # [M·K, N]
    return flat.unflatten(0, weight.shape[:2]).mT + bias[:, None]
