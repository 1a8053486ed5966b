"""`quadratic`: b + ⟨W, (Lμ)(Rμ)ᵀ⟩. The covariance probe's code, on one token: the mean."""

from functools import cached_property

import torch
from torch import Tensor

from probeserve.probes.forms.bilinear import BilinearForm
from probeserve.probes.pools import Pool, QuadraticPool


class QuadraticForm(BilinearForm):
    name = "quadratic"
    reads = "mean"
    projects = True

    def contributions(self, tokens: Tensor) -> Tensor:
        """μᵀQμ is the mean of x_tᵀQμ."""
        x = tokens - self.center
        mean = x.mean(0, keepdim=True)
        return ((self.pair(x, mean) + self.pair(mean, x)) / 2 + x @ self.linear.T) / len(x)

    def project(self, tokens: Tensor) -> Tensor:
        return (tokens - self.center) @ self._projection.T

    def new_pool(self) -> Pool:
        return QuadraticPool(self.weight.double().numpy(force=True))

    @cached_property
    def _projection(self) -> Tensor:
        return torch.cat([self.left, self.right, self.linear])


class LastQuadraticForm(BilinearForm):
    name = "last_quadratic"
    reads = "last"
    projects = True
