"""The general forward pass: transformers' own code, left from a hook at the deepest layer."""

from collections.abc import Collection, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from workers.activations.encoding import Window
from workers.activations.transfer import to_device


class _DeepEnough(Exception):
    """Raised from a hook to leave the model, whatever its architecture."""


class HookedPass:
    def __init__(self, network: Any) -> None:
        self._network = network
        self._blocks = _find_blocks(network, network.config.num_hidden_layers)
        self.max_padding: float | None = 0.3 if network.device.type == "cuda" else 0.05

    def __call__(self, windows: Sequence[Window], layers: Collection[int]) -> dict[int, Tensor]:
        """For each layer, the windows' pooled tokens end to end."""
        longest, device = max(len(window.ids) for window in windows), self._network.device
        # Padding goes on the right, so positions do not shift, and repeats the start token,
        # whose embedding is trained; a pad token's may hold anything.
        ids = to_device([w.ids + w.ids[:1] * (longest - len(w.ids)) for w in windows], device)
        lengths = to_device([[len(window.ids) for window in windows]], device)
        mask = (torch.arange(longest, device=device) < lengths[:, None]).long()
        pooled = to_device([w.pooled_from(row * longest) for row, w in enumerate(windows)], device)
        seen: dict[int, Tensor] = {}

        def keep(layer: int, hidden: Tensor) -> None:  # [batch, positions, width]
            seen[layer] = hidden.flatten(0, 1)[pooled]
            if len(seen) == len(layers):
                raise _DeepEnough

        with ExitStack() as hooks, suppress(_DeepEnough):
            for layer in layers:
                hooks.enter_context(self._hook(layer, partial(keep, layer)))
            self._network(input_ids=ids.view(-1, longest), attention_mask=mask)
        return seen

    def _hook(self, layer: int, keep: Any) -> Any:
        if layer == 0:
            return self._blocks[0].register_forward_pre_hook(
                lambda _, args, kwargs: keep(args[0] if args else kwargs["hidden_states"]),
                with_kwargs=True,
            )
        return self._blocks[layer - 1].register_forward_hook(
            lambda _, __, output: keep(output[0] if isinstance(output, tuple) else output)
        )


def _find_blocks(network: nn.Module, depth: int) -> nn.ModuleList:
    for module in network.modules():
        if isinstance(module, nn.ModuleList) and len(module) == depth:
            return module
    raise ValueError(f"{type(network).__name__} has no list of {depth} blocks to read from")
