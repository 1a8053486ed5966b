"""The best b + w·μ + ⟨Q, S⟩ with no limit on Q's rank: a convex problem in the moment kernel."""

from dataclasses import dataclass

import torch
from torch import Tensor

from schemas.specs import MAX_MOMENT_AXES
from workers.fitting.basis import WHITENINGS, Basis
from workers.fitting.landmarks import MAX_LANDMARKS, KernelFeatures, choose_landmarks
from workers.fitting.moments.grams import ROWS_AT_ONCE, cheaper_gram
from workers.fitting.problem import Problem
from workers.fitting.solvers.kernel_search import KernelFit


@dataclass(frozen=True)
class FullRank:
    """One model: bias + linear·(μ − c) + ⟨Q, S − typical⟩, for the moment S of (x − c)·axes."""

    axes: Tensor  # [D, k], whitening included
    matrices: Tensor  # Q [K, k, k]
    typical: Tensor  # [k, k]
    linear: Tensor  # [K, D]
    bias: Tensor  # [K]


class MomentKernels:
    """What the seeds share: the landmarks, and the kernel under each whitening."""

    def __init__(self, problem: Problem, max_landmarks: int = MAX_LANDMARKS) -> None:
        # D(D + 1)/2 texts can span every moment, so with twice that many nothing is left to gain.
        width = problem.activations.width
        landmarks = choose_landmarks(problem, min(max_landmarks, width * (width + 1)))
        self.center, scale = problem.standardisation()
        # Where the moments would outgrow half the memory, only the leading axes are kept.
        affordable = int((problem.memory_bytes / 4 / (len(landmarks) + ROWS_AT_ONCE)) ** 0.5)
        sample = problem.train.sample()
        max_axes = problem.afford("axes", min(MAX_MOMENT_AXES, *sample.shape), max(affordable, 1))
        self._basis = basis = Basis.of(sample, self.center, max_axes)
        del sample  # the kernels need the memory
        self._gains = {0.0: torch.full_like(basis.variances, scale)}
        if problem.recipe == "tuned":
            self._gains = {whitening: basis.gains(whitening) for whitening in WHITENINGS}
        way = cheaper_gram(problem.activations.lengths, landmarks, len(basis.variances))
        self._gram = way(problem, landmarks, basis.project, list(self._gains.values()))
        self.by_whitening = {
            whitening: KernelFeatures.of(self._gram.kernels.pop(0), landmarks, problem.num_train)
            for whitening in self._gains
        }

    def full_rank(self, found: KernelFit, model: int) -> FullRank:
        """Σ α_i S_i: one of the models as a matrix, which needs no training text."""
        alpha = found.alpha[model]
        alpha = alpha - alpha.mean(1, keepdim=True)  # they sum to zero, but for rounding
        gains = self._gains[found.setting]
        both = gains * gains[:, None]
        return FullRank(
            axes=self._basis.axes * gains,
            matrices=self._gram.combine(alpha) * both,
            typical=self._gram.typical * both,
            linear=found.linear[model],
            bias=found.bias[model],
        )
