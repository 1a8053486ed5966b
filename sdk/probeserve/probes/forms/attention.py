"""`attention`: b + Σ_h Σ_t softmax_t(q_h·x_t + p_h t) v_h·x_t."""

from dataclasses import dataclass

import torch
from torch import Tensor

from probeserve.probes.forms.base import Axis, Form, linear_axes


@dataclass(frozen=True)
class AttentionForm(Form):
    name = "attention"
    output_weights = ("value",)

    query: Tensor  # [H, D]
    position: Tensor  # [H]
    value: Tensor  # [H, K, D]

    def contributions(self, tokens: Tensor) -> Tensor:
        x = tokens - self.center
        t = torch.arange(len(x), device=x.device)[:, None]
        weights = (x @ self.query.T + t * self.position).softmax(0)  # [T, H]
        return torch.einsum("th,thk->tk", weights, torch.einsum("td,hkd->thk", x, self.value))

    def axes(self, sample: Tensor, relative: bool) -> list[Axis]:
        # A shift of every token leaves the softmax alone, and moves the output along Σ_h v_h.
        return linear_axes(self.value.sum(0), sample, relative)
