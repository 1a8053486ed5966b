"""Linear layers that share an input, as one matrix product in the device's quickest form."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from workers.activations.int8 import quantised

Projection = Callable[[Tensor], Tensor]


def fuse(*linears: nn.Linear, int8: bool = False) -> Projection:
    weight = torch.cat([linear.weight for linear in linears])
    bias = None if linears[0].bias is None else torch.cat([linear.bias for linear in linears])
    if int8:
        return quantised(weight, bias)
    if weight.is_cpu and _onednn_takes(weight.dtype):
        # Torch's default library lays the weights out anew in every product; oneDNN does it once.
        packed = torch.ops.mkldnn._reorder_linear_weight(weight, 256)
        return lambda x: torch.ops.mkldnn._linear_pointwise(x, packed, bias, "none", [], "")
    return lambda x: nn.functional.linear(x, weight, bias)


def _onednn_takes(dtype: torch.dtype) -> bool:
    return torch.backends.mkldnn.is_available() and (
        dtype == torch.float32 or torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )
