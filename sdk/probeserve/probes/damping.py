"""Tokens of outlying norm, replaced by a typical token before any probe reads them.

A model turns some tokens into attention sinks, with up to a hundred times the usual norm. Such a
token says nothing about its text, and would decide the score alone. Clipping is not enough: it
leaves the sink's direction, which is far from every token that the probe learned from.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import torch
from torch import Tensor

_HEADROOM = 2.5  # over the largest norm that is ordinary
MOST_SINKS = 3  # in the sample
_MOST_MEDIANS = 25  # a token larger than this is a sink, however common it is


class Damped(NamedTuple):
    tokens: Tensor
    num_changed: Tensor | int


@dataclass(frozen=True)
class Damping:
    typical: Tensor  # [L, D] for each layer, a token that stands for none in particular
    limit: Tensor  # [L] a token of up to this norm is left exactly as it is

    @classmethod
    def measure(cls, sample: Tensor, keeps_common_sinks: bool = False) -> Self:
        """Of one layer, from ordinary tokens [T, D].

        The limit is not a multiple of the median, since at some layers common words are large.
        An older probe has learned from the common sinks, so it must keep them.
        """
        sample = sample.float()
        norms = sample.norm(dim=1)
        sample = sample[norms.isfinite() & (norms > 0)]
        if len(sample) <= 2 * MOST_SINKS:
            most = torch.finfo(sample.dtype).max
            return cls(sample.new_zeros(1, sample.shape[1]), sample.new_full((1,), most))
        norms, order = sample.norm(dim=1).sort(descending=True)
        limit = _HEADROOM * norms[MOST_SINKS, None]
        if not keeps_common_sinks:
            limit = limit.minimum(_MOST_MEDIANS * norms.median())
        is_ordinary = norms <= limit.minimum(norms[MOST_SINKS])
        return cls(sample[order[is_ordinary]].mean(0, keepdim=True), limit)

    @classmethod
    def side_by_side(cls, layers: Sequence[Self]) -> Self:
        typical = torch.cat([one.typical for one in layers])
        return cls(typical, torch.cat([one.limit for one in layers]))

    def to(self, device: torch.device | str) -> Self:
        return type(self)(self.typical.to(device), self.limit.to(device))

    def apply(self, tokens: Tensor) -> Damped:
        """[T, L·D]. A token fades from the limit to twice that, so rounding changes little."""
        if tokens.is_cpu and self._is_far_within(tokens):  # asking a GPU would mean waiting for it
            return Damped(tokens, 0)
        x = tokens.unflatten(1, self.typical.shape)
        norms = torch.linalg.vector_norm(x, dim=2, keepdim=True, dtype=torch.float32)
        excess = (norms / self.limit[:, None]).clamp(min=1)
        faded = (x / excess).lerp(self.typical, (excess - 1).clamp(max=1))
        return Damped(faded.flatten(1).to(tokens.dtype), (excess > 1).any(1).sum())

    def _is_far_within(self, tokens: Tensor) -> bool:
        """A quick test that most texts pass. In generation, each operation counts."""
        norms = torch.linalg.vector_norm(tokens, dim=1, dtype=torch.float32).tolist()
        return tokens.shape[1] == self.typical.numel() and all(x <= self._least for x in norms)

    @cached_property
    def _least(self) -> float:
        return float(self.limit.min())
