"""`moment_kernel`: b + Σ α_i ⟨S_i, S⟩, stored as the one matrix Q = Σ α_i S_i."""

from dataclasses import dataclass

import torch
from torch import Tensor

from schemas.specs import MomentKernelSpec
from workers.fitting.moments.search import MomentKernels
from workers.fitting.problem import Fit, Problem, Split
from workers.fitting.solvers.convex import search_linear
from workers.fitting.solvers.kernel_search import fit_fixed, search_kernels
from workers.probes.base import Axis, Probe, linear_axes
from workers.probes.bilinear import eigen_axes


@dataclass(frozen=True)
class MomentProbe(Probe):
    form = "moment"
    output_weights = ("weight", "linear")

    basis: Tensor  # [D, k], with orthogonal columns
    weight: Tensor  # Q in that basis, [K, k, k]
    linear: Tensor  # [K, D]

    def contributions(self, tokens: Tensor) -> Tensor:
        x = tokens - self.center
        z = x @ self.basis
        second_order = torch.stack([((z @ q) * z).sum(1) for q in self.weight], dim=1)
        return (second_order + x @ self.linear.T) / len(x)

    def axes(self, sample: Tensor) -> list[Axis]:
        lengths = self.basis.norm(dim=0)
        cores, span = self.weight * lengths * lengths[:, None], self.basis / lengths
        return linear_axes(self.linear, sample) + eigen_axes(cores, span, sample - self.center)


def fit(spec: MomentKernelSpec, problem: Problem) -> list[Fit]:
    shared = MomentKernels(problem, spec.landmarks)

    def fit_one(split: Split) -> Fit:
        if problem.recipe == "fixed":
            found = fit_fixed(problem, split, 0, shared.by_whitening[0])
        else:
            linear = search_linear(problem, split, problem.texts.mean)
            found = search_kernels(problem, split, shared.by_whitening, linear)
        full = shared.fold(found, -1)
        bias = full.bias - (full.forms * full.typical).sum((1, 2))
        probe = MomentProbe(shared.center, bias, full.axes, full.forms, full.linear)
        return found.finish(problem, split, probe, "whitening")

    return problem.for_each_seed(fit_one)
