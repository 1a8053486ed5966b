"""`attention`: b + Σ_h Σ_t softmax_t(q_h·x_t + p_h t) v_h·x_t."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from probeserve.probes.forms.base import Axis, Form, State, linear_axes


@dataclass(frozen=True)
class AttentionForm(Form):
    name = "attention"
    output_weights = ("value",)
    output_axis = 1
    gains_by_averaging = True

    query: Tensor  # [H, D]
    position: Tensor  # [H]
    value: Tensor  # [H, K, D]

    def contributions(self, tokens: Tensor) -> Tensor:
        scores, values = self._project(tokens)
        return torch.einsum("th,thk->tk", scores.softmax(0), values)

    def update(self, state: State | None, tokens: Tensor) -> State:
        """For each head, the log of the weights' sum [H], and the weighted mean [H, K]."""
        scores, values = self._project(tokens)
        total, mean = scores.logsumexp(0), torch.einsum("th,thk->hk", scores.softmax(0), values)
        if state is None:
            return State(len(tokens), (total.double(), mean))
        earlier_total, earlier_mean = state.parts
        total = total + state.num_tokens * self.position.double()  # large, far into a text
        share = (total - earlier_total).sigmoid().float()[:, None]
        parts = earlier_total.logaddexp(total), earlier_mean.lerp(mean, share)
        return State(state.num_tokens + len(tokens), parts)

    def read(self, state: State) -> Tensor:
        return state.parts[1].sum(0) + self.bias

    def _project(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Scores [T, H] and values [T, H, K]."""
        x = self._features(tokens)
        t = torch.arange(len(x), device=x.device)[:, None]
        return x @ self.query.T + t * self.position, torch.einsum("td,hkd->thk", x, self.value)

    def _features(self, tokens: Tensor) -> Tensor:
        return tokens - self.center

    @classmethod
    def average(cls, forms: Sequence[Self]) -> Self:
        """Of forms with one centre. Their heads stand side by side."""
        return replace(
            forms[0],
            bias=torch.stack([form.bias for form in forms]).mean(0),
            query=torch.cat([form.query for form in forms]),
            position=torch.cat([form.position for form in forms]),
            value=torch.cat([form.value for form in forms]) / len(forms),
        )

    def axes(self, sample: Tensor, relative: bool) -> list[Axis]:
        # A shift of every token leaves the softmax alone, and moves the output along Σ_h v_h.
        return linear_axes(self.value.sum(0), sample, relative)
