"""A block's linear layers in 8-bit integers, with a scale for each token and output channel."""

from functools import cache, partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from transformers.activations import SiLUActivation

from workers.activations.projections import Projection, stacked

_ZERO = 128  # tokens are unsigned: for signed ones a CPU without VNNI has only a very slow kernel


class _Quantised(NamedTuple):
    levels: Tensor  # [T, D] uint8
    step: Tensor  # [T, 1]


def linear(weight: Tensor, bias: Tensor | None) -> Projection:
    project = _Linear(weight, bias)
    return lambda x: project(_quantise(x))


def gated_mlp(mlp: Any) -> Projection:
    gate, up, down = (_Linear(*stacked(p)) for p in (mlp.gate_proj, mlp.up_proj, mlp.down_proj))
    is_silu = isinstance(mlp.act_fn, SiLUActivation)
    activation = partial(nn.functional.silu, inplace=True) if is_silu else mlp.act_fn

    def run(x: Tensor) -> Tensor:
        tokens = _quantise(x)
        if up.bias is not None:
            return down(_quantise(activation(gate(tokens)).mul_(up(tokens))))
        # Quantising takes no notice of a token's scale, so `up`'s can wait, which saves a pass.
        levels, step = _quantise(activation(gate(tokens)).mul_(up.in_steps(tokens.levels)), True)
        return down(_Quantised(levels, step * tokens.step))

    return run


def _quantise(x: Tensor, in_place: bool = False) -> _Quantised:
    """Torch has vector code for each of these steps, and none for their shorter forms."""
    largest = torch.maximum(x.amax(1, keepdim=True), -x.amin(1, keepdim=True))
    step = largest.clamp_(min=1e-12).div_(127)
    scaled = torch.mul(x, step.reciprocal(), out=x if in_place else None)
    return _Quantised(scaled.round_().to(torch.int8).view(torch.uint8).add_(_ZERO), step)


class _Linear:
    def __init__(self, weight: Tensor, bias: Tensor | None, highest: int | None = None) -> None:
        highest = highest or (127 if _sums_are_exact() else 63)
        step, self.bias = weight.abs().amax(1).clamp(min=1e-12) / highest, bias
        levels = (weight / step[:, None]).round_().to(torch.int8)
        has_onednn = torch.backends.mkldnn.is_available()  # on a Mac torch may lack it
        self.in_steps = (_on_onednn if has_onednn else _in_floats)(levels, step)

    def __call__(self, tokens: _Quantised) -> Tensor:
        y = self.in_steps(tokens.levels).mul_(tokens.step)
        return y if self.bias is None else y.add_(self.bias)


def _on_onednn(levels: Tensor, step: Tensor) -> Projection:
    packed = torch.ops.onednn.qlinear_prepack(levels, [256, levels.shape[1]])
    weight = packed, step, torch.zeros(len(step), dtype=torch.long), None
    in_fp32: tuple[object, ...] = 1.0, 0, torch.float32, "none", [], ""
    return lambda x: torch.ops.onednn.qlinear_pointwise(x, 1.0, _ZERO, *weight, *in_fp32)


def _in_floats(levels: Tensor, step: Tensor) -> Projection:
    """The same sums, which save memory and no time."""
    return lambda x: nn.functional.linear(x.float() - _ZERO, levels.float()).mul_(step)


@cache
def _sums_are_exact() -> bool:
    """Without VNNI, pairs of products are summed in 16 bits, which only 7-bit weights fit."""
    found = _Linear(torch.ones(64, 64), None, highest=127)(_quantise(torch.ones(16, 64)))
    return bool((found - 64).abs().max() < 0.01)
