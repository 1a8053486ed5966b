"""The hook that adds a vector to one layer's activations."""

from collections.abc import Iterator
from contextlib import contextmanager

from torch import Tensor, nn

from probeserve.local.compiling import uncompiled
from probeserve.local.switches import unsteered
from probeserve.models.network import hook_layer


@contextmanager
def pushing(blocks: nn.ModuleList, layer: int, push: Tensor) -> Iterator[None]:
    def add(hidden: Tensor) -> Tensor:
        return hidden if unsteered.is_on else hidden + push.to(hidden)

    with uncompiled(), hook_layer(blocks, layer, add, first=True):
        yield
