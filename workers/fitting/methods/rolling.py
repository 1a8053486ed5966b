"""Fitting `rolling` by descent, through its maximum."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from probeserve.probes.forms.base import Form
from probeserve.probes.forms.rolling import RollingForm, run_outputs
from schemas.specs import RollingSpec
from workers.fitting.basis import Basis
from workers.fitting.problem import Fit, Holdout, Problem
from workers.fitting.solvers.descent import Descent, Parameters, Pieces

_DROPOUT = 0.5
_RATE = 0.6
_SMOOTHING = 0.95  # the noise of single steps would stop the fit too soon


def fit(spec: RollingSpec, problem: Problem) -> list[Fit]:
    signs = [problem.activations.mean.new_tensor(sign) for sign in _signs(problem)]
    center, scale = problem.standardisation()
    if problem.recipe == "fixed":
        axes = scale * torch.eye(len(center), device=center.device)
    else:
        basis = Basis.of(problem.train.sample(), center)
        axes = basis.axes * basis.gains(0)

    def fit_one(holdout: Holdout) -> Fit:
        fits = (_fit(spec, problem, holdout, sign, center, axes) for sign in signs)
        return min(fits, key=lambda found: found.loss)

    return problem.for_each_seed(fit_one)


def _signs(problem: Problem) -> list[list[float]]:
    """Which outputs one run can raise, and which it can lower. Several are for `tuned` to try."""
    count, positive = problem.num_outputs, problem.positive
    if positive is not None:
        classes = range(len(problem.head.labels))[-count:]
        return [[1 if k == positive else -1 for k in classes]]
    tries_both = problem.head.is_two_sided and problem.recipe == "tuned"
    return [[1], [-1]] if tries_both else [[1] * count]


def _fit(
    spec: RollingSpec,
    problem: Problem,
    holdout: Holdout,
    sign: Tensor,
    center: Tensor,
    axes: Tensor,
) -> Fit:
    """Weights are learned along `axes` [D, k]."""
    descent, heads, width = Descent(problem, holdout), spec.heads, axes.shape[1]
    drops_axes = problem.recipe == "tuned" and problem.head.takes_dropout

    def forward(p: Parameters, rows: Tensor) -> Pieces:
        for piece, tokens, mask in problem.activations.padded(rows):
            weights = torch.cat([p["query"][:, :, None], p["value"]], 2)  # [M, H, 1 + K, k]
            if drops_axes and torch.is_grad_enabled():
                # A maximum finds any one axis that harmless text excites, so none may be relied on.
                weights = weights * descent.dropout(_DROPOUT, width)
            both = torch.einsum("btd,mhkd->mbhkt", tokens - center, weights @ axes.T)
            both = pad(both, (spec.window - 1, 0))  # so that a run ends at every token
            runs = run_outputs(both[..., 0, :], both[..., 1:, :], spec.window)  # [M, B, K, T]
            best = (sign[:, None] * runs).masked_fill(~mask[:, None], -torch.inf).max(-1).values
            yield piece, sign * best + p["bias"][:, None], None

    def freeze(p: Parameters) -> Form:
        query, value = p["query"] @ axes.T, p["value"] @ axes.T
        return RollingForm(center, p["bias"], query, value, sign, sign.new_tensor(spec.window))

    # Not from the mean probe, as `attention` starts: that one's strongest runs are harmless ones.
    start = {
        "query": descent.zeros(heads, width),
        "value": descent.draw(heads, problem.num_outputs, width),
        "bias": descent.bias(width),
    }
    if problem.recipe == "fixed":
        return descent.fixed(start, descent.by_autograd(forward), freeze)
    rates = dict.fromkeys(start, _RATE / width**0.5)
    return descent.tuned(start, forward, freeze, rates, _SMOOTHING)
