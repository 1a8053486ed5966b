"""`covariance`: b + ⟨W, L S Rᵀ⟩, where S is the second moment of the text's tokens."""

import torch
from torch import Tensor

from probeserve.probes.forms.base import Axis, State
from probeserve.probes.forms.bilinear import BilinearForm

_NEWTON_SCHULZ_STEPS = 7


class CovarianceForm(BilinearForm):
    name = "covariance"
    projects = True

    def contributions(self, tokens: Tensor) -> Tensor:
        return self.terms(tokens) / len(tokens)


class RootCovarianceForm(BilinearForm):
    """⟨W, (L S Lᵀ)^½⟩. R is L, since only then is the pooled matrix sure to have a root."""

    name = "root_covariance"
    explains = False

    def averages(self, tokens: Tensor) -> tuple[Tensor, ...]:
        x = tokens - self.center
        projected = x @ self.left.T
        return projected.T @ projected / len(x), self.linear @ x.mean(0)

    def read(self, state: State) -> Tensor:
        pooled, linear = state.parts
        return (self.weight * matrix_root(pooled)).sum((1, 2)) + linear + self.bias

    def axes(self, sample: Tensor, relative: bool) -> list[Axis]:
        return []


def matrix_root(pooled: Tensor) -> Tensor:
    """Newton–Schulz, on [..., r, r]. Unlike eigh, its gradient is finite at a singular matrix."""
    norm = torch.linalg.matrix_norm(pooled, keepdim=True).clamp(min=1e-20)
    identity = torch.eye(pooled.shape[-1], device=pooled.device)
    root, inverse_root = pooled / norm, identity  # it converges for eigenvalues up to 1
    for _ in range(_NEWTON_SCHULZ_STEPS):
        step = (3 * identity - inverse_root @ root) / 2
        root, inverse_root = root @ step, step @ inverse_root
    return root * norm.sqrt()
