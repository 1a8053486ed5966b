"""`bhattacharyya`: each text is a Gaussian, compared with landmark texts by ∫ √(p q)."""

from dataclasses import dataclass

import torch
from torch import Tensor

from probeserve.probes.forms.base import Form, State


def gaussian(z: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and covariance of projected tokens [T, d]."""
    mean = z.mean(0)
    return mean, (z - mean).T @ (z - mean) / len(z)


def half_log_det(covariances: Tensor) -> Tensor:
    return torch.linalg.cholesky_ex(covariances).L.diagonal(dim1=-2, dim2=-1).log().sum(-1)


def kernel(
    mean: Tensor, covariance: Tensor, means: Tensor, covariances: Tensor, own: Tensor
) -> Tensor:
    """One Gaussian against L others, whose `half_log_det` is `own`: [L]."""
    root = torch.linalg.cholesky_ex((covariances + covariance) / 2).L
    gap = torch.linalg.solve_triangular(root, (means - mean)[..., None], upper=False)
    shape = (own + half_log_det(covariance)) / 2 - root.diagonal(dim1=1, dim2=2).log().sum(1)
    return (shape - gap.square().sum((1, 2)) / 8).exp()


@dataclass(frozen=True)
class BhattacharyyaForm(Form):
    name = "bhattacharyya"
    output_weights = ("weight", "linear")
    explains = False

    projection: Tensor  # [D, d]
    ridge: Tensor  # ηI [d, d]
    means: Tensor  # [L, d]
    covariances: Tensor  # [L, d, d], with the ridge
    half_log_dets: Tensor  # [L]
    weight: Tensor  # [K, L]
    linear: Tensor  # [K, D]

    def averages(self, tokens: Tensor) -> tuple[Tensor, ...]:
        x = tokens - self.center
        z = (x @ self.projection).double()  # the covariance will be a difference
        return z.mean(0), z.T @ z / len(z), self.linear @ x.mean(0)

    def read(self, state: State) -> Tensor:
        mean, moment, linear = state.parts
        covariance = (moment - mean.outer(mean)).float()
        landmarks = self.means, self.covariances, self.half_log_dets
        values = kernel(mean.float(), covariance + self.ridge, *landmarks)
        # Weights of both signs nearly cancel, which fp32 would not survive.
        total = self.weight.double() @ values.double()
        return total.float() + linear + self.bias
