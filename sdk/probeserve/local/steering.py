"""The hook that adds a vector to one layer's activations."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from torch import Tensor, nn

from probeserve.local.compiling import uncompiled
from probeserve.models.network import hook_layer

_is_unsteered = ContextVar("is_unsteered", default=False)


@contextmanager
def pushing(blocks: nn.ModuleList, layer: int, push: Tensor) -> Iterator[None]:
    def add(hidden: Tensor) -> Tensor:
        return hidden if _is_unsteered.get() else hidden + push.to(hidden)

    with uncompiled(), hook_layer(blocks, layer, add, first=True):
        yield


@contextmanager
def unsteered() -> Iterator[None]:
    """For a pass that measures the model itself."""
    token = _is_unsteered.set(True)
    try:
        yield
    finally:
        _is_unsteered.reset(token)
