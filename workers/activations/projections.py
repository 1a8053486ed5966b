"""A block's linear layers, in the device's quickest form."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from transformers.activations import SiLUActivation

Projection = Callable[[Tensor], Tensor]


def linear(weight: Tensor, bias: Tensor | None, then: str = "none") -> Projection:
    """`then` is an activation, by oneDNN's name, for where `runs_on_onednn`."""
    if not runs_on_onednn(weight):
        return lambda x: nn.functional.linear(x, weight, bias)
    # Torch's default library lays the weights out anew in every product; oneDNN does it once.
    packed = torch.ops.mkldnn._reorder_linear_weight(weight, 256)
    return lambda x: torch.ops.mkldnn._linear_pointwise(x, packed, bias, then, [], "")


def runs_on_onednn(weight: Tensor) -> bool:
    if not (weight.is_cpu and torch.backends.mkldnn.is_available()):
        return False
    return weight.dtype == torch.float32 or torch.ops.mkldnn._is_mkldnn_bf16_supported()


def stacked(*layers: nn.Linear) -> tuple[Tensor, Tensor | None]:
    """The weight and bias of layers that share an input, as one layer's."""
    biases: list[Tensor] = [layer.bias for layer in layers if layer.bias is not None]
    return torch.cat([layer.weight for layer in layers]), torch.cat(biases) if biases else None


def gated_mlp(mlp: Any) -> Projection:
    activation, down = mlp.act_fn, linear(*stacked(mlp.down_proj))
    if isinstance(activation, SiLUActivation) and runs_on_onednn(mlp.gate_proj.weight):
        gate, up = linear(*stacked(mlp.gate_proj), then="swish"), linear(*stacked(mlp.up_proj))
        return lambda x: down(gate(x).mul_(up(x)))
    gate_and_up = linear(*stacked(mlp.gate_proj, mlp.up_proj))

    def run(x: Tensor) -> Tensor:
        gate, up = gate_and_up(x).chunk(2, -1)
        return down(activation(gate).mul_(up))

    return run
