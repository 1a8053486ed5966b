"""Switches that the model's hooks read, and that only the calling thread or task sees."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class Switch:
    def __init__(self, name: str) -> None:
        self._is_on = ContextVar(name, default=False)

    @property
    def is_on(self) -> bool:
        return self._is_on.get()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        token = self._is_on.set(True)
        try:
            yield
        finally:
            self._is_on.reset(token)


unwatched = Switch("unwatched")  # for the passes that a probe makes itself
unsteered = Switch("unsteered")  # for a pass that measures the model itself
