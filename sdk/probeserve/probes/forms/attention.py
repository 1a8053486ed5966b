"""`attention`: b + Σ_h Σ_t softmax_t(q_h·x_t + p_h t) v_h·x_t."""

from dataclasses import dataclass

import torch
from torch import Tensor

from probeserve.probes.forms.base import Axis, Form, State, linear_axes


@dataclass(frozen=True)
class AttentionForm(Form):
    name = "attention"
    output_weights = ("value",)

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
        x = tokens - self.center
        t = torch.arange(len(x), device=x.device)[:, None]
        return x @ self.query.T + t * self.position, torch.einsum("td,hkd->thk", x, self.value)

    def axes(self, sample: Tensor, relative: bool) -> list[Axis]:
        # A shift of every token leaves the softmax alone, and moves the output along Σ_h v_h.
        return linear_axes(self.value.sum(0), sample, relative)
