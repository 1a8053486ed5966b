"""`covariance`: b + ⟨W, L S Rᵀ⟩, where S is the second moment of the text's tokens."""

import torch
from torch import Tensor

from schemas.specs import CovarianceSpec
from workers.fitting.methods.bilinear_convex import fit_convex
from workers.fitting.methods.bilinear_descent import fit_by_descent
from workers.fitting.problem import Fit, Problem
from workers.probes.base import Axis
from workers.probes.bilinear import BilinearProbe

_NEWTON_SCHULZ_STEPS = 7


class CovarianceProbe(BilinearProbe):
    form = "covariance"

    def contributions(self, tokens: Tensor) -> Tensor:
        return self.terms(tokens) / len(tokens)


class RootCovarianceProbe(BilinearProbe):
    """⟨W, (L S Lᵀ)^½⟩. R is L, since only then is the pooled matrix sure to have a root."""

    form = "root_covariance"
    explains = False

    def output(self, tokens: Tensor) -> Tensor:
        x = tokens - self.center
        projected = x @ self.left.T
        root = matrix_root(projected.T @ projected / len(x))
        return (self.weight * root).sum((1, 2)) + self.linear @ x.mean(0) + self.bias

    def axes(self, sample: Tensor) -> list[Axis]:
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


def fit(spec: CovarianceSpec, problem: Problem) -> list[Fit]:
    rank, reconstruction = spec.rank, spec.reconstruction_weight
    if spec.normalize == "sqrt":
        return fit_by_descent(RootCovarianceProbe, problem, rank, reconstruction, matrix_root)
    if problem.recipe == "fixed" or reconstruction:
        return fit_by_descent(CovarianceProbe, problem, rank, reconstruction)
    return fit_convex(CovarianceProbe, problem, rank)
