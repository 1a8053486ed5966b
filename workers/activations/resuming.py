"""A forward pass that can take up a window where an earlier pass left off."""

from abc import abstractmethod
from collections.abc import Collection, Sequence
from itertools import groupby
from typing import NamedTuple

import torch
from torch import Tensor

from probeserve.models.passes import ForwardPass
from probeserve.models.stream import ByLayer
from probeserve.tokens.encoding import Window

_BYTES_AROUND_A_TENSOR = 400


class Stretch(NamedTuple):
    """What the model made of some positions in a row. Positions come first in every tensor."""

    by_layer: ByLayer
    past: list[Tensor]  # the blocks' keys and values, as the pass lays them out

    @property
    def num_bytes(self) -> int:
        return bytes_of([*self.by_layer.values(), *self.past])

    def copy(self, start: int, end: int | None = None) -> "Stretch":
        by_layer = {k: x[start:end].clone() for k, x in self.by_layer.items()}
        return Stretch(by_layer, [x[start:end].clone() for x in self.past])


class Resumption(NamedTuple):
    window: Window
    start: int = 0  # the first position to read
    earlier: Sequence[Stretch] = ()  # those before it
    keeps_past: bool = True

    @property
    def size(self) -> int:
        return len(self.window.ids) - self.start

    def past(self, at: int) -> list[Tensor]:
        return [stretch.past[at] for stretch in self.earlier]

    def pooled(self, layer: int, latest: Stretch | None) -> Tensor:
        parts = [stretch.by_layer[layer] for stretch in (*self.earlier, latest) if stretch]
        whole = parts[0] if len(parts) == 1 else torch.cat(parts)
        return whole[self.window.pooled_from(0)]


class ResumingPass(ForwardPass):
    can_resume = False  # until the model has proved it

    def resume(self, items: Sequence[Resumption], layers: Collection[int]) -> list[Stretch]:
        """For each, its positions from `start`. Each `past` is a copy; `by_layer` may be a view."""
        by_side = groupby(items, lambda item: self.side(item.window))
        return [stretch for _, run in by_side for stretch in self._resume(list(run), layers)]

    @abstractmethod
    def _resume(self, items: Sequence[Resumption], layers: Collection[int]) -> list[Stretch]: ...


def bytes_of(tensors: Collection[Tensor]) -> int:
    return sum(tensor.nbytes for tensor in tensors) + _BYTES_AROUND_A_TENSOR * len(tensors)
