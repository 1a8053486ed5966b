"""One scale and a shift for each output, fitted on held-out rows. Categories each have a scale.

The loss after calibration is also how the `tuned` recipe chooses between candidates: a strongly
regularised probe is then not blamed for being shy.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from probeserve.probes.forms.base import Form
from probeserve.probes.heads import Head
from workers.fitting.problem import Fit, FormByModel, Holdout, Problem

_MIN_SCALE = 0.01  # on noise the best scale is negative, which would turn the probe around
_PRIOR = 1e-3


@dataclass(frozen=True)
class Calibration:
    scale: Tensor | float
    shift: Tensor  # [K]
    loss: float
    outputs: Tensor  # [V, K], calibrated

    @property
    def typical_scale(self) -> float:
        return float(torch.as_tensor(self.scale, dtype=torch.double).mean())

    def apply(self, forms: FormByModel, hyperparameters: dict[str, float]) -> Fit:
        def rescaled(model: int) -> Form:
            return forms(model).rescaled(self.scale, self.shift)

        chosen = hyperparameters | {"calibration_scale": self.typical_scale}
        return Fit(rescaled(-1), self.outputs, chosen, self.loss, rescaled)


def calibrated(
    problem: Problem, holdout: Holdout, forms: Sequence[Form], chosen: dict[str, float]
) -> Fit:
    """`forms` has one for each of the holdout's models."""
    problem.check_stop()
    outputs = problem.held_out_outputs(holdout, forms)
    return calibrate(problem, holdout, outputs).apply(forms.__getitem__, chosen)


def calibrate(problem: Problem, holdout: Holdout, outputs: Tensor) -> Calibration:
    """`outputs` [V, K] belong to the holdout's validation rows."""
    targets = problem.targets[holdout.validation_rows].cpu()
    return calibrate_on(
        problem.head, outputs, targets, torch.ones(len(targets), dtype=torch.double)
    )


def calibrate_on(head: Head, outputs: Tensor, targets: Tensor, weights: Tensor) -> Calibration:
    """`targets` and `weights` [V] are on the CPU, and the weights average 1."""
    usable = outputs.detach().cpu().double().nan_to_num(0, 0, 0)
    scale, shift, loss = _SOLVERS[head.calibration](head, usable, targets, weights)
    scale = scale.to(outputs) if isinstance(scale, Tensor) else scale
    shift, loss = shift.to(outputs), loss if outputs.isfinite().all() else torch.inf
    return Calibration(scale, shift, loss, outputs.detach() * scale + shift)


def _least_squares(
    head: Head, outputs: Tensor, targets: Tensor, weights: Tensor
) -> tuple[float, Tensor, float]:
    x, y = outputs[:, 0], targets.double()
    dx = x - (weights * x).mean()
    scale = max(float((weights * dx @ y + _PRIOR) / (weights * dx @ dx + _PRIOR)), _MIN_SCALE)
    shift = (weights * (y - scale * x)).mean()
    return scale, shift[None], float((weights * (scale * x + shift - y).square()).mean())


def _platt(
    head: Head, outputs: Tensor, targets: Tensor, weights: Tensor
) -> tuple[float, Tensor, float]:
    logits, num_classes = head.logits(outputs), len(head.labels)
    hot = one_hot(targets, num_classes).double()
    # Platt's softened targets keep the scale finite when the held-out rows are all correct.
    doubt = 1 / (hot.sum(0)[targets, None] + 2)
    soft = weights[:, None] * (hot * (1 - doubt) + (1 - hot) * doubt / (num_classes - 1))
    # A class missing from the validation rows says nothing of how common it is.
    free = torch.ones(1 + num_classes, dtype=torch.bool)
    free[1:] = hot.sum(0).min() > 0

    start = torch.zeros(1 + num_classes, dtype=torch.double)
    start[0] = 1
    theta, loss = _newton(logits, soft, start, free)
    if theta[0] < _MIN_SCALE:
        start[0], free[0] = _MIN_SCALE, False
        theta, loss = _newton(logits, soft, start, free)
    return float(theta[0]), head.from_logits(theta[1:]), loss / max(len(targets), 1)


def _platt_for_each(
    head: Head, outputs: Tensor, targets: Tensor, weights: Tensor
) -> tuple[Tensor, Tensor, float]:
    questions = head.questions(targets)
    each = (_platt(own.head, own.of(outputs), own.targets, weights[own.rows]) for own in questions)
    scales, shifts, losses = zip(*each, strict=True)
    return torch.tensor(scales), torch.cat(shifts), fmean(losses)


def _newton(logits: Tensor, soft: Tensor, start: Tensor, free: Tensor) -> tuple[Tensor, float]:
    """Minimises the cross-entropy of θ₀·logits + θ₁.. over the free parts of θ.

    Each row of `soft` sums to that row's weight.
    """

    def loss_at(theta: Tensor) -> float:
        fit = -(soft * (theta[0] * logits + theta[1:]).log_softmax(1)).sum()
        return float(fit + _PRIOR * (theta - start).square().sum() / 2)

    theta, loss = start, loss_at(start)
    for _ in range(50):
        p = (theta[0] * logits + theta[1:]).softmax(1)
        mass = p * soft.sum(1, keepdim=True)
        deviation = mass * (logits - (p * logits).sum(1, keepdim=True))
        gradient = torch.cat([((mass - soft) * logits).sum()[None], (mass - soft).sum(0)])
        hessian = torch.block_diag((deviation * logits).sum(), mass.sum(0).diag() - mass.T @ p)
        hessian[0, 1:] = hessian[1:, 0] = deviation.sum(0)
        hessian = hessian * (free & free[:, None]) + _PRIOR * torch.eye(len(theta))
        step = torch.linalg.solve(hessian, (gradient + _PRIOR * (theta - start)) * free)
        while (trial := loss_at(theta - step)) > loss + 1e-9:
            step = step / 2
        theta, gain, loss = theta - step, loss - trial, trial
        if gain < 1e-6:
            break
    return theta, loss


_Solver = Callable[[Head, Tensor, Tensor, Tensor], tuple[Tensor | float, Tensor, float]]
_SOLVERS: dict[str, _Solver] = {
    "platt": _platt,
    "platt_for_each": _platt_for_each,
    "least_squares": _least_squares,
}
