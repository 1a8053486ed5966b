"""Attention over the units of a small network that reads each token. Only a blend has one.

The units are relu(W z + a), where z is the token standardised by channel and scaled to unit RMS.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import rms_norm

from probeserve.probes.forms.attention import AttentionForm
from probeserve.probes.forms.base import Axis, linear_axes


def normalised(tokens: Tensor, center: Tensor, gain: Tensor) -> Tensor:
    return rms_norm((tokens - center).mul_(gain), gain.shape, eps=1e-6)


@dataclass(frozen=True)
class NetworkForm(AttentionForm):
    """`query` is [H, U] and `value` is [H, K, U]."""

    name = "network"

    gain: Tensor  # [D]
    units: Tensor  # W [U, D]
    offsets: Tensor  # a [U]

    def _features(self, tokens: Tensor) -> Tensor:
        return (normalised(tokens, self.center, self.gain) @ self.units.T + self.offsets).relu()

    @classmethod
    def average(cls, forms: Sequence[Self]) -> Self:
        """Their units stand side by side too, and each head reads only its own form's."""
        by_output = zip(*(form.value.unbind(1) for form in forms), strict=True)
        return replace(
            super().average(
                [replace(f, query=f.query[:, :0], value=f.value[..., :0]) for f in forms]
            ),
            query=torch.block_diag(*(form.query for form in forms)),
            value=torch.stack([torch.block_diag(*own) for own in by_output], 1) / len(forms),
            units=torch.cat([form.units for form in forms]),
            offsets=torch.cat([form.offsets for form in forms]),
        )

    def axes(self, sample: Tensor, relative: bool) -> list[Axis]:
        """The values' mean slope, with the scaling to unit RMS taken as fixed."""
        share_active = (self._features(sample) > 0).float().mean(0)
        slope = (self.value.sum(0) * share_active) @ self.units * self.gain
        return linear_axes(slope, sample, relative)
