"""A kernel as explicit features, through its values against landmark rows (Nyström).

While every training row is a landmark nothing is lost; beyond that, the cost stays linear.
"""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from workers.fitting.problem import Problem, inverse

MAX_LANDMARKS = 2048


def choose_landmarks(problem: Problem, most: int = MAX_LANDMARKS) -> list[int]:
    """Training rows. A few [N, landmarks] matrices must fit in half the memory."""
    affordable = max(problem.memory_bytes // (2 * 4 * 6 * len(problem.activations)), 16)
    order = torch.randperm(problem.num_train, generator=torch.Generator().manual_seed(0))
    count = problem.afford("landmarks", min(most, problem.num_train), affordable)
    return sorted(order[:count].tolist())


@dataclass(frozen=True)
class KernelFeatures:
    features: Tensor  # [N, F] = (kernel − offset) @ to_features: centred, of norm about 1
    to_features: Tensor  # [landmarks, F]
    offset: Tensor  # [landmarks]

    @classmethod
    def of(cls, kernel: Tensor, landmarks: list[int], num_train: int) -> Self:
        """`kernel` [N, landmarks] holds each row's kernel value with each landmark."""
        among = kernel[landmarks].double()
        centred = among - among.mean(0) - among.mean(1, keepdim=True) + among.mean()
        values, vectors = torch.linalg.eigh(centred)
        keep = values > 1e-6 * values[-1] + 1e-6 * among.diagonal().mean() + 1e-30
        to_features = (vectors[:, keep] / values[keep].sqrt()).float()
        offset = kernel[:num_train].mean(0)
        features = (kernel - offset) @ to_features
        scale = inverse(features[:num_train].square().sum(1).mean().sqrt())
        return cls(features * scale, to_features * scale, offset)

    def coefficients(self, weight: Tensor) -> Tensor:
        """Weights on the features [..., F] as weights on the landmarks."""
        return weight @ self.to_features.T
