"""Linear layers that share an input, as one matrix product in the device's quickest form."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

Projection = Callable[[Tensor], Tensor]


def fuse(*linears: nn.Linear, int8: bool = False) -> Projection:
    weight = torch.cat([linear.weight for linear in linears])
    bias = None if linears[0].bias is None else torch.cat([linear.bias for linear in linears])
    if int8:
        return _quantised(weight, bias)
    if weight.is_cpu and _onednn_takes(weight.dtype):
        # Torch's default library lays the weights out anew in every product; oneDNN does it once.
        packed = torch.ops.mkldnn._reorder_linear_weight(weight, 256)
        return lambda x: torch.ops.mkldnn._linear_pointwise(x, packed, bias, "none", [], "")
    return lambda x: nn.functional.linear(x, weight, bias)


def _onednn_takes(dtype: torch.dtype) -> bool:
    return torch.backends.mkldnn.is_available() and (
        dtype == torch.float32 or torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )


def _quantised(weight: Tensor, bias: Tensor | None) -> Projection:
    def quantise(rows: Tensor) -> tuple[Tensor, Tensor]:
        step = rows.abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
        return (rows / step).round_().to(torch.int8), step

    weight, weight_step = quantise(weight)

    def project(x: Tensor) -> Tensor:
        x, step = quantise(x)
        y = torch._int_mm(x, weight.T).float().mul_(step).mul_(weight_step.T)
        return y if bias is None else y + bias

    return project
