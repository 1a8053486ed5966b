"""`rolling`: b + max_t Σ_h Σ_j softmax_j(q_h·x_j) v_h·x_j, over the run of tokens that ends at t.

A run has `window` tokens, and a shorter text is one run. An output that stands for the absence of
what is sought takes the minimum instead.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from probeserve.probes.forms.base import Axis, Form, State, linear_axes
from probeserve.probes.heads.base import Head, Side
from probeserve.probes.peaks import Strongest, TokenRun


def run_outputs(scores: Tensor, values: Tensor, size: int) -> Tensor:
    """Scores [..., H, T] and values [..., H, K, T] to [..., K, n]: one for each whole run."""
    count = scores.shape[-1] - size + 1
    weights = torch.stack([scores[..., at : at + count] for at in range(size)]).softmax(0)
    total = weights[0, ..., None, :] * values[..., :count]
    for at in range(1, size):
        total = total.addcmul(weights[at, ..., None, :], values[..., at : at + count])
    return total.sum(-3)


class _Parts(NamedTuple):
    """Each output's strongest run so far, and the latest tokens, which later runs overlap."""

    shares: Tensor  # [K, window]
    start: Tensor  # [K]
    scores: Tensor  # [H, window]
    values: Tensor  # [H, K, window]

    def or_stronger(
        self, gain: Tensor, shares: Tensor, start: Tensor | int
    ) -> tuple[Tensor, Tensor]:
        """For each output, the new run where it gains. A NaN stays, so that it is reported."""
        stays = (gain <= 0) | self.shares.isnan().any(1)
        shares = torch.where(stays[:, None], self.shares, shares)
        return shares, torch.where(stays, self.start, start)


@dataclass(frozen=True)
class RollingForm(Form):
    name = "rolling"
    output_weights = ("value",)
    output_axis = 1

    query: Tensor  # [H, D]
    value: Tensor  # [H, K, D]
    sign: Tensor  # [K]: 1 takes the maximum, and -1 the minimum
    window: Tensor  # one number

    @cached_property
    def size(self) -> int:
        return int(self.window)

    def update(self, state: State | None, tokens: Tensor) -> State:
        if state and len(tokens) == 1 and state.num_tokens >= self.size:
            return self._step(state, tokens)
        scores, values = self._project(tokens)
        count, earlier = len(tokens), None
        if state:
            count, earlier = count + state.num_tokens, _Parts(*state.parts)
            scores = torch.cat([earlier.scores, scores], -1)
            values = torch.cat([earlier.values, values], -1)
        size = min(self.size, count)
        first = (self.sign[:, None] * run_outputs(scores, values, size)).argmax(-1)  # [K]
        run = first[:, None] + torch.arange(size, device=first.device)  # [K, size]
        shares = (scores[:, run].softmax(-1) * values.take_along_dim(run[None], -1)).sum(0)
        start = count - scores.shape[-1] + first
        if earlier and len(earlier.shares[0]) == self.size:  # or its run was not yet whole
            shares, start = earlier.or_stronger(self._gain(earlier, shares), shares, start)
        parts = _Parts(shares, start, scores[:, -size:].clone(), values[..., -size:].clone())
        return State(count, parts)

    def read(self, state: State) -> Tensor:
        return _Parts(*state.parts).shares.sum(1) + self.bias

    def follow_peaks(self, runs: Strongest, sides: list[Side], tokens: Tensor, first: int) -> None:
        """Its state already has them."""

    def peak(self, state: State, runs: Strongest, side: Side) -> TokenRun:
        parts, output = _Parts(*state.parts), side.output
        return TokenRun(int(parts.start[output]), self.sign[output] * parts.shares[output])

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
        shares, start, _, _ = self.update(None, tokens).parts
        run = start[:, None] + torch.arange(shares.shape[1], device=start.device)
        return shares.new_zeros(len(shares), len(tokens)).scatter(1, run, shares).T

    def axes(self, sample: Tensor, relative: bool) -> list[Axis]:
        return linear_axes(self.value.sum(0), sample, relative)

    def _step(self, state: State, token: Tensor) -> State:
        """One new run, as in generation, where each operation costs more than its arithmetic."""
        earlier, (score, value) = _Parts(*state.parts), self._project(token)
        scores = torch.cat([earlier.scores[:, 1:], score], -1)
        values = torch.cat([earlier.values[..., 1:], value], -1)
        shares = (scores.softmax(-1)[:, None] * values).sum(0)
        count, gain = state.num_tokens + 1, self._gain(earlier, shares)
        if all(one <= 0 for one in gain.tolist()):
            return State(count, _Parts(earlier.shares, earlier.start, scores, values))
        shares, start = earlier.or_stronger(gain, shares, count - self.size)
        return State(count, _Parts(shares, start, scores, values))

    def _gain(self, earlier: _Parts, shares: Tensor) -> Tensor:
        return self.sign * (shares - earlier.shares).sum(1)

    def _project(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Scores [H, T] and values [H, K, T]."""
        x = (tokens - self.center).T
        both, heads = self._query_and_value @ x, len(self.query)
        return both[:heads], both[heads:].view(heads, -1, len(tokens))

    @cached_property
    def _query_and_value(self) -> Tensor:
        return torch.cat([self.query, self.value.flatten(0, 1)])
