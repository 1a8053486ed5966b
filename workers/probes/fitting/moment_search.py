"""The best b + w·μ + ⟨Q, S⟩ with no limit on Q's rank: a convex problem in the moment kernel."""

from dataclasses import dataclass

import torch
from torch import Tensor

from workers.probes.fitting.basis import WHITENINGS, Basis
from workers.probes.fitting.convex import Solution, search, search_linear
from workers.probes.fitting.landmarks import KernelFeatures, choose_landmarks
from workers.probes.fitting.moments import Packing
from workers.probes.fitting.problem import Problem, Split

_SECOND_ORDER_SHARES = (0.5, 0.9)  # of the features' variance; the rest is the linear part's
_MAX_AXES = 768
_ROWS_AT_ONCE = 128


@dataclass(frozen=True)
class QuadraticForm:
    """One model: bias + linear·(μ − c) + ⟨Q, S − typical⟩, for the moment S of (x − c)·axes."""

    axes: Tensor  # [D, k], whitening included
    forms: Tensor  # Q [K, k, k]
    typical: Tensor  # [k, k]
    linear: Tensor  # [K, D]
    bias: Tensor  # [K]


class MomentSearch:
    """Holds what the seeds share: the landmarks' moments, and the kernel for each whitening."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.landmarks = choose_landmarks(problem)
        self.center = problem.train.mean.mean(0)
        self.single_token = max(problem.texts.lengths) == 1
        # Where the moments would outgrow half the memory, only the leading axes are kept.
        affordable = int((problem.memory_bytes / 4 / (len(self.landmarks) + _ROWS_AT_ONCE)) ** 0.5)
        self.basis = Basis.of(
            problem.train.sample(), self.center, max(min(_MAX_AXES, affordable), 1)
        )
        self.packing = Packing(self.basis.axes.shape[1], problem.texts.device)
        kernels = self._pairwise_kernels() if self.single_token else self._moment_kernels()
        self.kernels = {
            whitening: KernelFeatures.of(kernel, self.landmarks, problem.num_train)
            for whitening, kernel in zip(WHITENINGS, kernels, strict=True)
        }
        self.mean_basis = Basis.of(problem.train.mean, self.center)

    def search(self, split: Split) -> tuple[Solution, Solution]:
        """The best linear solution, and the best with a second-order part."""
        linear = search_linear(self.problem, split, self.problem.texts.mean)
        mean_whitening = linear.hyperparameters["whitening"]
        means = self.mean_basis.project(self.problem.texts.mean) * self.mean_basis.gains(
            mean_whitening
        )
        candidates = []
        for whitening, kernel in self.kernels.items():
            for share in _SECOND_ORDER_SHARES:
                parts = [means * (1 - share) ** 0.5, kernel.features * share**0.5]
                found = search(self.problem, split, torch.cat(parts, dim=1))
                found.hyperparameters.update(
                    whitening=whitening, mean_whitening=mean_whitening, second_order_share=share
                )
                candidates.append(found)
        return linear, min(candidates, key=lambda found: found.calibration.loss)

    def fold(self, solution: Solution, model: int) -> QuadraticForm:
        """Σ α_i S_i: one of the solution's models as a matrix, which needs no training text."""
        chosen, weight = solution.hyperparameters, solution.weight[model]
        share, kernel = chosen["second_order_share"], self.kernels[chosen["whitening"]]
        on_means, on_kernel = weight.tensor_split([self.mean_basis.axes.shape[1]], dim=1)
        on_means = on_means * (1 - share) ** 0.5 * self.mean_basis.gains(chosen["mean_whitening"])
        alpha = kernel.coefficients(on_kernel * share**0.5)  # [K, landmarks]
        alpha = alpha - alpha.mean(1, keepdim=True)  # they sum to zero, but for rounding
        if self.single_token:
            z = self.projected[self.landmarks]
            forms = torch.stack([z.T @ (z * row[:, None]) for row in alpha])
        else:
            forms = self.packing.unpack(alpha @ self.moments)
        gains = self.basis.gains(chosen["whitening"])
        both = gains * gains[:, None]
        return QuadraticForm(
            axes=self.basis.axes * gains,
            forms=forms * both,
            typical=self.typical * both,
            linear=on_means @ self.mean_basis.axes.T,
            bias=solution.bias[model],
        )

    def _pairwise_kernels(self) -> list[Tensor]:
        self.projected = self.basis.project(self.problem.texts.mean)
        train = self.projected[: self.problem.num_train]
        self.typical = train.T @ train / len(train)
        whitened = (self.projected * self.basis.gains(whitening) for whitening in WHITENINGS)
        return [(z @ z[self.landmarks].T).square() for z in whitened]

    def _moment_kernels(self) -> list[Tensor]:
        problem, packing, landmarks = self.problem, self.packing, self.landmarks
        self.moments = packing.moments(problem, landmarks, self.basis.project)
        # Texts' moments are much alike, and fp32 would lose their differences in the products.
        shared = self.moments.mean(0)
        self.moments -= shared
        total = shared * problem.num_train
        weights = []
        for whitening in WHITENINGS:
            gains = self.basis.gains(whitening)
            weights.append((gains[packing.rows] * gains[packing.columns]).square())
        kernels = [shared.new_empty(len(problem.texts), len(landmarks)) for _ in WHITENINGS]

        for at in range(0, len(landmarks), _ROWS_AT_ONCE):  # one triangle; the other is its mirror
            end = min(at + _ROWS_AT_ONCE, len(landmarks))
            for kernel, weight in zip(kernels, weights, strict=True):
                problem.checkpoint()
                block = (self.moments[at:end] * weight) @ self.moments[:end].T
                kernel[landmarks[at:end], :end] = block
                kernel[landmarks[:end], at:end] = block.T
        others = sorted(set(range(len(problem.texts))) - set(landmarks))
        for at in range(0, len(others), _ROWS_AT_ONCE):
            rows = others[at : at + _ROWS_AT_ONCE]
            moments = packing.moments(problem, rows, self.basis.project).sub_(shared)
            total += moments[: sum(row < problem.num_train for row in rows)].sum(0)
            for kernel, weight in zip(kernels, weights, strict=True):
                kernel[rows] = (moments * weight) @ self.moments.T
        self.typical = packing.unpack(total / problem.num_train)
        return kernels
