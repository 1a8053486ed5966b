"""Compiled code sees no hook come or go, so `torch.compile` is suspended while ours are on."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch


class _Suspension:
    """Torch has one stance for the process, so the last block to end puts the old one back."""

    def __init__(self) -> None:
        self._lock, self._stance, self._num_open = threading.Lock(), ExitStack(), 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._num_open:
                self._stance.enter_context(torch.compiler.set_stance("force_eager"))
            self._num_open += 1
        try:
            yield
        finally:
            with self._lock:
                self._num_open -= 1
                if not self._num_open:
                    self._stance.close()


uncompiled = _Suspension()
