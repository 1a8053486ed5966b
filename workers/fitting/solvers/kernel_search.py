"""A convex fit on a kernel. `tuned` adds a linear term on the mean, and picks among kernels."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from workers.fitting.basis import Basis
from workers.fitting.calibration import Calibration
from workers.fitting.landmarks import KernelFeatures
from workers.fitting.problem import Fit, FormByModel, Holdout, Problem
from workers.fitting.solvers import convex

_KERNEL_SHARES = (0.5, 0.9)  # of the features' variance; the rest is the linear term's


@dataclass(frozen=True)
class KernelFit:
    """For each of M models: bias + linear·(μ − the mean μ) + alpha·(kernel − its offset)."""

    setting: float  # which kernel
    alpha: Tensor  # [M, K, landmarks]
    linear: Tensor  # [M, K, D]
    bias: Tensor  # [M, K]
    calibration: Calibration | None
    hyperparameters: dict[str, float]

    def finish(
        self, problem: Problem, holdout: Holdout, forms: FormByModel, setting_name: str
    ) -> Fit:
        chosen = self.hyperparameters | {setting_name: self.setting}
        if self.calibration:
            return self.calibration.apply(forms, chosen)
        return replace(problem.uncalibrated(holdout, forms(-1)), hyperparameters=chosen)


def fit_fixed(
    problem: Problem, holdout: Holdout, setting: float, kernel: KernelFeatures
) -> KernelFit:
    """The kernel alone, with the penalty that is usual for features of norm 1."""
    strength = 1 / problem.num_train
    weight = kernel.features.new_zeros(1, problem.num_outputs, kernel.features.shape[1])
    bias = weight.new_zeros(weight.shape[:2])
    weight, bias = convex.solve(problem, holdout, kernel.features, strength, weight, bias)
    linear = weight.new_zeros(1, problem.num_outputs, problem.activations.width)
    return KernelFit(setting, kernel.coefficients(weight), linear, bias, None, {"l2": strength})


def search_kernels(
    problem: Problem,
    holdout: Holdout,
    kernels: Mapping[float, KernelFeatures],
    linear: convex.Solution,
) -> KernelFit:
    """`linear` is the best fit without a kernel, whose whitening the linear term keeps."""
    basis = Basis.of(problem.train.mean, linear.center)
    gains = basis.gains(mean_whitening := linear.hyperparameters["whitening"])
    means, candidates = basis.project(problem.activations.mean) * gains, []
    for setting, kernel in kernels.items():
        for share in _KERNEL_SHARES:
            features = torch.cat([means * (1 - share) ** 0.5, kernel.features * share**0.5], dim=1)
            candidates.append((convex.search(problem, holdout, features), setting, share))
    best, setting, share = min(candidates, key=lambda candidate: candidate[0].calibration.loss)
    on_means, on_kernel = best.weight.tensor_split([len(gains)], dim=2)
    return KernelFit(
        setting=setting,
        alpha=kernels[setting].coefficients(on_kernel * share**0.5),
        linear=(on_means * (1 - share) ** 0.5 * gains) @ basis.axes.T,
        bias=best.bias,
        calibration=best.calibration,
        hyperparameters=best.hyperparameters
        | {"mean_whitening": mean_whitening, "kernel_share": share},
    )
