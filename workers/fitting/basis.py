"""Principal axes of the activations, and the partial whitenings that `tuned` chooses between."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

WHITENINGS = (0.0, 0.5)  # the power of each axis's standard deviation that is divided out


@dataclass(frozen=True)
class Basis:
    center: Tensor  # [D]
    axes: Tensor  # [D, k], largest variance first
    variances: Tensor  # [k]

    @classmethod
    def of(cls, sample: Tensor, center: Tensor, max_axes: int | None = None) -> Self:
        x = sample - center
        variances, axes = torch.linalg.eigh((x.T @ x).double() / len(x))
        count = min(len(x), x.shape[1], max_axes or len(x))
        variances, axes = variances.flip(0)[:count].float(), axes.flip(1)[:, :count].float()
        # The floor is where rounding in fp32 ends, so that noise there is never blown up.
        floor = 1e-7 * variances[0] + 1e-10 * center.square().mean() + 1e-20
        return cls(center, axes, variances.clamp(min=floor))

    def project(self, x: Tensor) -> Tensor:
        return (x - self.center) @ self.axes

    def gains(self, whitening: float) -> Tensor:
        """[k] factors for the axes, after which a projected vector has norm about 1."""
        # Many models have a few axes with huge variance, which would drown the rest.
        capped = self.variances.clamp(max=100 * self.variances.median())
        floored = capped + capped.mean() / 100
        gains = (capped / self.variances).sqrt() * floored ** (-whitening / 2)
        return gains / (gains.square() * self.variances).sum().sqrt()
