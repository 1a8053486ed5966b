"""Two short texts through a model, to learn whether its activations can be trusted."""

from array import array
from collections.abc import Callable
from itertools import cycle, islice
from typing import Any

import torch

from probeserve.models.network import max_positions
from probeserve.models.passes import ForwardPass
from probeserve.models.stream import ByLayer, join
from probeserve.tokens.encoding import Encoder, Window

_LENGTHS = (70, 9)  # the first is past one strip of the packed pass
# Each kind of block stands among the first few, and further on rounding would hide a fault.
_MOST_BLOCKS = 6


class Proof:
    def __init__(self, network: Any, encoder: Encoder, depth: int = _MOST_BLOCKS) -> None:
        self._layers = range(min(depth, _MOST_BLOCKS, network.config.num_hidden_layers) + 1)
        room = max_positions(network) - len(encoder.prefix) - len(encoder.suffix)
        self._windows = [_window(encoder, min(length, room)) for length in _LENGTHS]
        self.tolerance = 1e-3 if network.dtype.itemsize >= 4 else 0.15  # bf16 alone makes 0.03

    @torch.no_grad()
    def alone(self, forward: ForwardPass) -> ByLayer:
        return join([forward([window], self._layers) for window in self._windows])

    @torch.no_grad()
    def gap(self, forward: Callable[[list[Window], range], ByLayer], expected: ByLayer) -> float:
        """How far the texts in one batch are from `expected`: the worst text and layer."""
        found = forward(self._windows, self._layers)
        sizes = [len(window.pooled) for window in self._windows]
        gaps = []
        for k in self._layers:
            ones, others = found[k].float().split(sizes), expected[k].float().split(sizes)
            for one, other in zip(ones, others, strict=True):
                gaps.append(((one - other).norm() / other.norm().clamp(min=1e-20)).cpu())
        return float(torch.stack(gaps).nan_to_num(torch.inf).max())

    def settle_batching(self, forward: ForwardPass, alone: ByLayer) -> None:
        """A model in which padding moves a text's activations gets its texts one at a time."""
        forward.can_batch = self.gap(forward, alone) <= self.tolerance


def _window(encoder: Encoder, length: int) -> Window:
    start = len(encoder.prefix)
    words = islice(cycle(encoder.tokenization["sample"] or encoder.prefix), length, 2 * length)
    ids = [*encoder.prefix, *words, *encoder.suffix]
    return Window(array("i", ids), array("i", range(start, start + length)))
