"""b + ⟨W, L S Rᵀ⟩ + w·μ, about a centre c: what `quadratic` and `covariance` share.

With Q = sym(LᵀWR) the middle term is the mean of x_tᵀQx_t, which gives the explanations, and
Q's eigenvectors give the directions. Under the `fixed` recipe c and w are zero.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from probeserve.probes.forms.base import Axis, Form, linear_axes

_MAX_AXES_PER_OUTPUT = 64


@dataclass(frozen=True)
class BilinearForm(Form):
    output_weights = ("weight", "linear")

    left: Tensor  # L [r, D]
    right: Tensor  # R [r, D]
    weight: Tensor  # W [K, r, r]
    linear: Tensor  # w [K, D]

    def pair(self, a: Tensor, b: Tensor) -> Tensor:
        """(La)ᵀW(Rb) for each row of the centred `a` and `b`: [n, K]."""
        left, right = a @ self.left.T, b @ self.right.T
        return torch.stack([((left @ w) * right).sum(1) for w in self.weight], dim=1)

    def terms(self, vectors: Tensor) -> Tensor:
        x = vectors - self.center
        return self.pair(x, x) + x @ self.linear.T

    def axes(self, sample: Tensor, relative: bool) -> list[Axis]:
        # Q lives in the span of L and R, so its eigenvectors come from a small matrix.
        span = torch.linalg.qr(torch.cat([self.left, self.right]).T).Q  # [D, ≤ 2r]
        cores = (self.left @ span).T @ self.weight @ (self.right @ span)
        unsigned = eigen_axes(cores, span, sample - self.center, relative)
        return linear_axes(self.linear, sample, relative) + unsigned


def eigen_axes(cores: Tensor, span: Tensor, sample: Tensor, relative: bool) -> list[Axis]:
    """Of Q = span · sym(core) · spanᵀ, for each output. `span` has orthonormal columns."""
    cores = cores - cores.mean(0) if relative else cores
    inside, axes = sample @ span, []
    for k, core in enumerate(cores):
        values, vectors = torch.linalg.eigh((core + core.T) / 2)
        effects = values * (inside @ vectors).square().std(0, correction=0)
        effects[values.abs() <= 1e-5 * values.abs().max()] = 0  # rounding, in Q's null space
        for at in effects.abs().argsort(descending=True)[:_MAX_AXES_PER_OUTPUT].tolist():
            if effects[at] != 0:
                axes.append(Axis(k, float(effects[at]), False, span @ vectors[:, at]))
    return axes
