"""A linear layer in 8-bit integers, with a scale for each token and for each output channel."""

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor

_ZERO = 128  # tokens are unsigned: for signed ones a CPU without VNNI has only a very slow kernel


def quantised(weight: Tensor, bias: Tensor | None) -> Callable[[Tensor], Tensor]:
    product = _product(weight, 127 if _sums_are_exact() else 63)

    def project(x: Tensor) -> Tensor:
        step = x.abs().amax(1, keepdim=True).clamp_(min=1e-12).div_(127)
        # The cast rounds down, hence the half.
        levels = torch.addcmul(x.new_tensor(_ZERO + 0.5), x, step.reciprocal()).to(torch.uint8)
        y = product(levels)
        return y.mul_(step) if bias is None else torch.addcmul(bias, y, step, out=y)

    return project


def _product(weight: Tensor, highest: int) -> Callable[[Tensor], Tensor]:
    step = weight.abs().amax(1).clamp(min=1e-12) / highest
    levels = (weight / step[:, None]).round_().to(torch.int8)
    packed = torch.ops.onednn.qlinear_prepack(levels, [256, weight.shape[1]])
    zeros = torch.zeros(len(step), dtype=torch.long)
    in_fp32 = 1.0, 0, torch.float32, "none", [], ""
    return lambda x: torch.ops.onednn.qlinear_pointwise(
        x, 1.0, _ZERO, packed, step, zeros, None, *in_fp32
    )


@cache
def _sums_are_exact() -> bool:
    """Without VNNI, pairs of products are summed in 16 bits, which only 7-bit weights fit."""
    highest = torch.full((16, 64), 255, dtype=torch.uint8)
    found = _product(torch.ones(64, 64), 127)(highest)
    return bool((found - 64 * (255 - _ZERO)).abs().max() < 1)
