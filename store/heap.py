"""Keeping the garbage collector away from what a process makes as it starts, and keeps for good."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def lasting() -> Iterator[None]:
    """Each collection would walk all of torch and the model, and stall every thread meanwhile."""
    gc.disable()
    try:
        yield
        gc.collect()
        gc.freeze()
    finally:
        gc.enable()
