"""Python warnings, for whatever a caller of the SDK should not miss."""

import inspect
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from probeserve.types import Notice


class ProbeserveWarning(UserWarning):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code, self.message = code, message

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


def warn(code: str, message: str) -> None:
    """Blames the caller's own line, since Python shows a warning once for each line."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(("probeserve.", "contextlib")):
        frame, level = frame.f_back, level + 1
    warnings.warn(ProbeserveWarning(code, message), stacklevel=level)


class Summary:
    """Many texts' warnings as one of each code, with their count and the first."""

    def __init__(self, name: Callable[[int], str], by_text: Iterable[list[Notice]] = ()) -> None:
        self._name, self._counts, self._first = name, Counter[str](), dict[str, str]()
        for at, notices in enumerate(by_text):
            self.add(at, notices)

    def add(self, at: int, notices: list[Notice]) -> None:
        for notice in notices:
            self._counts[notice["code"]] += 1
            self._first.setdefault(notice["code"], f"{self._name(at)}: {notice['message']}")

    def __iter__(self) -> Iterator[Notice]:
        for code, count in self._counts.items():
            yield Notice(code=code, message=f"in {count} of the texts, such as {self._first[code]}")
