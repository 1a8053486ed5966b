"""Fitting `bhattacharyya`: a convex fit on its kernel."""

import torch
from torch import Tensor

from probeserve.probes.forms.bhattacharyya import BhattacharyyaForm, gaussian, half_log_det, kernel
from schemas.specs import BhattacharyyaSpec
from workers.fitting.basis import Basis
from workers.fitting.landmarks import KernelFeatures, choose_landmarks
from workers.fitting.problem import Fit, Holdout, Problem
from workers.fitting.solvers.convex import search_linear
from workers.fitting.solvers.kernel_search import fit_fixed, search_kernels

# η, in units of the tokens' variance. It keeps Σ invertible for a text of one token, and is also
# the kernel's bandwidth: a power of the kernel would not be positive semi-definite.
_RIDGES = {"fixed": (1.0,), "tuned": (0.5, 4.0)}


def fit(spec: BhattacharyyaSpec, problem: Problem) -> list[Fit]:
    activations, center = problem.activations, problem.train.mean.mean(0)
    projection = _projection(problem, center, spec.dimensions)
    size = projection.shape[1]
    means = center.new_empty(len(activations), size)
    covariances = center.new_empty(len(activations), size, size)
    for row in range(len(activations)):
        problem.check_stop()
        means[row], covariances[row] = gaussian((activations.tokens(row) - center) @ projection)
    landmarks = choose_landmarks(problem, spec.landmarks)
    identity = torch.eye(size, device=activations.device)

    def landmarks_with(ridge: float) -> tuple[Tensor, Tensor, Tensor]:
        widened = covariances[landmarks] + ridge * identity
        return means[landmarks], widened, half_log_det(widened)

    kernels = {}
    for ridge in _RIDGES[problem.recipe]:
        others, values = landmarks_with(ridge), center.new_empty(len(activations), len(landmarks))
        for row in range(len(activations)):
            problem.check_stop()
            values[row] = kernel(means[row], covariances[row] + ridge * identity, *others)
        kernels[ridge] = KernelFeatures.of(values, landmarks, problem.num_train)

    def fit_one(holdout: Holdout) -> Fit:
        if problem.recipe == "fixed":
            found = fit_fixed(problem, holdout, *next(iter(kernels.items())))
        else:
            linear = search_linear(problem, holdout, activations.mean)
            found = search_kernels(problem, holdout, kernels, linear)

        def form(model: int) -> BhattacharyyaForm:
            ridge, weight = found.setting, found.alpha[model]
            bias = found.bias[model] - (weight.double() @ kernels[ridge].offset.double()).float()
            kernel_parts = projection, ridge * identity, *landmarks_with(ridge)
            return BhattacharyyaForm(center, bias, *kernel_parts, weight, found.linear[model])

        return found.finish(problem, holdout, form, "ridge")

    return problem.for_each_seed(fit_one)


def _projection(problem: Problem, center: Tensor, dimensions: int) -> Tensor:
    """Whitens the tokens along axes where texts' means, or tokens, vary most. No label is read."""
    sample = problem.train.sample()
    between, within = problem.train.mean - center, sample - center
    both = torch.cat([x / x.norm().clamp(min=1e-20) for x in (between, within)])
    axes = Basis.of(both, torch.zeros_like(center), dimensions).axes
    inside = Basis.of(within @ axes, axes.new_zeros(axes.shape[1]))
    # Axes with almost no variance hold rounding, and are left small.
    return axes @ inside.axes * (inside.variances + 1e-4 * inside.variances.mean()).rsqrt()
