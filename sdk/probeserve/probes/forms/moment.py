"""`moment_kernel`: b + Σ α_i ⟨S_i, S⟩, stored as the one matrix Q = Σ α_i S_i."""

from dataclasses import dataclass

import torch
from torch import Tensor

from probeserve.probes.forms.base import Axis, Form, linear_axes
from probeserve.probes.forms.bilinear import eigen_axes


@dataclass(frozen=True)
class MomentForm(Form):
    name = "moment"
    output_weights = ("weight", "linear")
    projects = True

    basis: Tensor  # [D, k], with orthogonal columns
    weight: Tensor  # Q in that basis, [K, k, k]
    linear: Tensor  # [K, D]

    def terms(self, vectors: Tensor) -> Tensor:
        x = vectors - self.center
        z = x @ self.basis
        second_order = torch.stack([((z @ q) * z).sum(1) for q in self.weight], dim=1)
        return second_order + x @ self.linear.T

    def contributions(self, tokens: Tensor) -> Tensor:
        return self.terms(tokens) / len(tokens)

    def axes(self, sample: Tensor, relative: bool) -> list[Axis]:
        lengths = self.basis.norm(dim=0)
        cores, span = self.weight * lengths * lengths[:, None], self.basis / lengths
        unsigned = eigen_axes(cores, span, sample - self.center, relative)
        return linear_axes(self.linear, sample, relative) + unsigned
