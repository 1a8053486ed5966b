"""`attention`: b + Σ_h Σ_t softmax_t(q_h·x_t + p_h t) v_h·x_t.

The position counts only as far as the form's reach. Every later token gets the mean weight that
the position gave to those before, so that no part of a long text is favoured.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import torch
from torch import Tensor

from probeserve.probes.forms.base import Axis, Form, State, linear_axes
from probeserve.probes.pools import AttentionPool, Pool

# The log of the ratio between the weights that the position gives to a text's two ends.
# Within its training length, a `tuned` fit seldom passes 2.
_MOST_TILT = 8.0


@dataclass(frozen=True)
class AttentionForm(Form):
    """As 0.2.0 fitted it, with no record of how long its training texts were."""

    name = "attention"
    output_weights = ("value",)
    output_axis = 1
    gains_by_averaging = True
    projects = True

    query: Tensor  # [H, D]
    position: Tensor  # [H]
    value: Tensor  # [H, K, D]

    @cached_property
    def reach(self) -> Tensor:
        """[H]."""
        return torch.full_like(self.position, torch.inf, dtype=torch.double)

    def is_ruled_by_position(self, num_tokens: int) -> bool:
        return num_tokens * self._steepest > _MOST_TILT

    def corrected(self, trained_length: int) -> Form:
        if not self._steepest:
            return self
        length = max(trained_length, math.ceil(_MOST_TILT / self._steepest))
        bounded = self.tensors | {"trained_length": self.center.new_tensor(float(length))}
        return CorrectedAttentionForm(**bounded)

    @cached_property
    def _steepest(self) -> float:
        return float(self.position.abs().max())

    def contributions(self, tokens: Tensor) -> Tensor:
        scores, values = self._scores_and_values(tokens, 0)
        return torch.einsum("th,thk->tk", scores.softmax(0), values)

    def update(self, state: State | None, tokens: Tensor) -> State:
        """For each head, the log of the weights' sum [H], and the weighted mean [H, K]."""
        scores, values = self._scores_and_values(tokens, state.num_tokens if state else 0)
        total = scores.logsumexp(0).double()
        mean = torch.einsum("th,thk->hk", scores.softmax(0), values)
        if state is None:
            return State(len(tokens), (total, mean))
        earlier_total, earlier_mean = state.parts
        share = (total - earlier_total).sigmoid().float()[:, None]
        parts = earlier_total.logaddexp(total), earlier_mean.lerp(mean, share)
        return State(state.num_tokens + len(tokens), parts)

    def read(self, state: State) -> Tensor:
        return state.parts[1].sum(0) + self.bias

    def project(self, tokens: Tensor) -> Tensor:
        return self._features(tokens) @ self._projection.T

    def new_pool(self) -> Pool:
        of_position = (self.position, self.reach, self._past_the_reach)
        position, reach, past_the_reach = (x.numpy(force=True) for x in of_position)
        return AttentionPool(position, reach, past_the_reach, len(self.bias))

    @cached_property
    def _projection(self) -> Tensor:
        return torch.cat([self.query, self.value.transpose(0, 1).flatten(0, 1)])

    def _scores_and_values(self, tokens: Tensor, first: int) -> tuple[Tensor, Tensor]:
        """Scores [T, H] and values [T, H, K], of tokens that start at position `first`."""
        x = self._features(tokens)
        t = torch.arange(first, first + len(x), device=x.device)[:, None]
        by_position = torch.where(t < self.reach, t * self.position, self._past_the_reach)
        return x @ self.query.T + by_position, torch.einsum("td,hkd->thk", x, self.value)

    @cached_property
    def _past_the_reach(self) -> Tensor:
        """[H]: the log of the mean of exp(p t) for t below the reach, a geometric series."""
        position, reach = self.position.double(), self.reach
        slope, largest = position.abs(), (position * (reach - 1)).clamp(min=0)
        share = (-slope * reach).expm1() / (-slope).expm1() / reach
        return torch.where(slope > 0, largest + share.log(), 0).float()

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


@dataclass(frozen=True)
class CorrectedAttentionForm(AttentionForm):
    """Never stored. Its length is a guess, so it still warns."""

    trained_length: Tensor  # one number: the tokens of the longest training text

    @cached_property
    def reach(self) -> Tensor:
        return self.trained_length.double().expand(len(self.position))

    def corrected(self, trained_length: int) -> Form:
        return self


class BoundedAttentionForm(CorrectedAttentionForm):
    name = "bounded_attention"

    def is_ruled_by_position(self, num_tokens: int) -> bool:
        return False
