"""A few models' weights times many rows of features: most of the time of a convex fit."""

from typing import Any

import torch
from torch import Tensor

_SMALL = 1 << 17  # entries; below this, the call to oneDNN costs more than it saves


def weigh_rows(weight: Tensor, features: Tensor) -> Tensor:
    """[M, F] and [N, F] to [M, N]. Only `weight` may need a gradient."""
    suits = features.is_cpu and features.dtype == torch.float32 and features.numel() >= _SMALL
    if suits and torch.backends.mkldnn.is_available():
        return _ByOneDnn.apply(weight, features.contiguous())
    return weight @ features.T


def _times_transpose(thin: Tensor, large: Tensor) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(thin.contiguous(), large, None, "none", [], "")


class _ByOneDnn(torch.autograd.Function):
    """On AMD processors, torch's default library takes three times as long over these shapes."""

    @staticmethod
    def forward(ctx: Any, weight: Tensor, features: Tensor) -> Tensor:
        ctx.features = features
        return _times_transpose(weight, features)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, None]:
        return _times_transpose(grads[0], ctx.features.T), None
