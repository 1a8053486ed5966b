"""`rolling`: b + max_t Σ_h Σ_j softmax_j(q_h·x_j) v_h·x_j, over the run of tokens that ends at t.

A run has `window` tokens, and padding fills the runs that would begin before the text. An output
that stands for the absence of what is sought takes the minimum instead.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import torch
from torch import Tensor

from probeserve.probes.forms.base import Axis, Form, State, linear_axes
from probeserve.probes.heads.base import Head, Side
from probeserve.probes.peaks import Strongest, TokenRun
from probeserve.probes.pools import Pool, RollingPool


def run_outputs(scores: Tensor, values: Tensor, size: int) -> Tensor:
    """Scores [..., H, T] and values [..., H, K, T] to [..., K, n]: one for each whole run."""
    count = scores.shape[-1] - size + 1
    weights = torch.stack([scores[..., at : at + count] for at in range(size)]).softmax(0)
    total = weights[0, ..., None, :] * values[..., :count]
    for at in range(1, size):
        total = total.addcmul(weights[at, ..., None, :], values[..., at : at + count])
    return total.sum(-3)


class _Parts(NamedTuple):
    """Each output's strongest run so far, and the latest run, which later ones overlap."""

    shares: Tensor  # [K, window]
    start: Tensor  # [K]; negative if the run begins in the padding
    scores: Tensor  # [H, window]
    values: Tensor  # [H, K, window]

    @property
    def latest_shares(self) -> Tensor:
        return (self.scores.softmax(-1)[:, None] * self.values).sum(0)

    def gain(self, shares: Tensor, sign: Tensor) -> Tensor:
        return sign * (shares - self.shares).sum(1)

    def or_stronger(self, gain: Tensor, shares: Tensor, start: Tensor | int) -> Self:
        """For each output, the new run where it gains. A NaN stays, so that it is reported."""
        stays = (gain <= 0) | self.shares.isnan().any(1)
        shares = torch.where(stays[:, None], self.shares, shares)
        return self._replace(shares=shares, start=torch.where(stays, self.start, start))


@dataclass(frozen=True)
class RollingForm(Form):
    """The padding is tokens at the centre. Every run counts, so more text cannot undo one."""

    name = "padded_rolling"
    output_weights = ("value",)
    output_axis = 1
    projects = True
    padding_score: ClassVar[float] = 0

    query: Tensor  # [H, D]
    value: Tensor  # [H, K, D]
    sign: Tensor  # [K]: 1 takes the maximum, and -1 the minimum
    window: Tensor  # one number

    @cached_property
    def size(self) -> int:
        return int(self.window)

    @cached_property
    def signs(self) -> list[float]:
        return self.sign.tolist()

    def update(self, state: State | None, tokens: Tensor) -> State:
        before, earlier = (state.num_tokens, _Parts(*state.parts)) if state else (0, self._empty())
        scores, values = self._scores_and_values(tokens)
        scores = torch.cat([earlier.scores[:, 1:], scores], -1)
        values = torch.cat([earlier.values[..., 1:], values], -1)
        size, count = self.size, before + len(tokens)
        parts = earlier._replace(
            scores=scores[:, -size:].clone(), values=values[..., -size:].clone()
        )
        skipped = max(self.num_unsettled - before, 0)  # of the new runs
        if skipped >= len(tokens):
            return State(count, parts)
        if len(tokens) == 1:
            return State(count, self._with_latest(parts, count))
        scores, values = scores[:, skipped:], values[..., skipped:]
        first = (self.sign[:, None] * run_outputs(scores, values, size)).argmax(-1)  # [K]
        run = first[:, None] + torch.arange(size, device=first.device)  # [K, size]
        shares = (scores[:, run].softmax(-1) * values.take_along_dim(run[None], -1)).sum(0)
        start = count - scores.shape[-1] + first
        return State(count, parts.or_stronger(parts.gain(shares, self.sign), shares, start))

    def read(self, state: State) -> Tensor:
        return self._strongest(state).shares.sum(1) + self.bias

    def project(self, tokens: Tensor) -> Tensor:
        return (tokens - self.center) @ self._query_and_value.T

    def new_pool(self) -> Pool:
        return RollingPool(len(self.query), self.signs, self.size)

    def follow_peaks(self, runs: Strongest, sides: list[Side], tokens: Tensor, first: int) -> None:
        """Its state already has them."""

    def peak(self, state: State, runs: Strongest, side: Side) -> TokenRun:
        parts, output = self._strongest(state), side.output
        start, pushes = int(parts.start[output]), self.sign[output] * parts.shares[output]
        return TokenRun(max(start, 0), pushes[max(-start, 0) :])

    def align_messages(
        self, outputs: Tensor, whole: Tensor, peaks: Mapping[Side, int], head: Head
    ) -> Tensor:
        """A conversation scores as its strongest message does, though runs cross messages."""
        outputs = self.sign * (self.sign * outputs).minimum(self.sign * whole)
        for side, row in peaks.items():
            own = list(head.outputs_with(side.output))
            outputs[row, own] = whole[own]
        return outputs

    def contributions(self, tokens: Tensor) -> Tensor:
        """Only the strongest run's tokens add anything."""
        shares, start, _, _ = self._strongest(self.update(None, tokens))
        run = start[:, None] + torch.arange(self.size, device=start.device)
        by_token = shares.new_zeros(len(shares), len(tokens))
        return by_token.scatter_add(1, run.clamp(min=0), shares).T  # the padding's shares are 0

    def axes(self, sample: Tensor, relative: bool) -> list[Axis]:
        return linear_axes(self.value.sum(0), sample, relative)

    def _empty(self) -> _Parts:
        """Nothing but padding, and a strongest run that any other beats."""
        heads, count = self.value.shape[:2]
        return _Parts(
            shares=(-torch.inf * self.sign)[:, None].expand(count, self.size),
            start=torch.zeros_like(self.sign, dtype=torch.long),
            scores=self.query.new_full((heads, self.size), self.padding_score),
            values=self.query.new_zeros(heads, count, self.size),
        )

    def _strongest(self, state: State) -> _Parts:
        """While no run has counted, the text so far is the one run."""
        count, parts = state.num_tokens, _Parts(*state.parts)
        return parts if count > self.num_unsettled else self._with_latest(parts, count)

    def _with_latest(self, parts: _Parts, count: int) -> _Parts:
        """One new run, as in generation, where each operation costs more than its arithmetic."""
        shares = parts.latest_shares
        gain = parts.gain(shares, self.sign)
        if all(one <= 0 for one in gain.tolist()):
            return parts
        return parts.or_stronger(gain, shares, count - self.size)

    def _scores_and_values(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Scores [H, T] and values [H, K, T]."""
        x = (tokens - self.center).T
        both, heads = self._query_and_value @ x, len(self.query)
        return both[:heads], both[heads:].view(-1, heads, len(tokens)).transpose(0, 1)

    @cached_property
    def _query_and_value(self) -> Tensor:
        return torch.cat([self.query, self.value.transpose(0, 1).flatten(0, 1)])


class UnpaddedRollingForm(RollingForm):
    """As 0.2.0 fitted it. A run of under `window` tokens counts only if it is the whole text."""

    name = "rolling"
    projects = False
    padding_score = -1e30  # no weight; infinity would make a run of padding NaN

    @property
    def num_unsettled(self) -> int:
        return self.size - 1
