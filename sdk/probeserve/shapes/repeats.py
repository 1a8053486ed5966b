"""Where a conversation says again what it says elsewhere. A probe reads only the one."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from probeserve.shapes import names
from probeserve.shapes.fields import Fields, Piece, dumped


@dataclass
class Repeats:
    # Each has the repeat first. Spaces aside, its text is all or part of the other's.
    texts: list[tuple[list[Piece], list[Piece]]] = field(default_factory=list)
    arguments: list[tuple[Piece, Piece]] = field(default_factory=list)  # equal as JSON


def echoes_in(fields: Fields) -> Iterator[str]:
    """The paths of what may hold a text in some other form, such as its tokens."""
    for name in fields.asides():
        path, value = fields.path_of(name), fields.peek(name)
        if name in names.ECHOES:
            yield from [path] if value else []
        elif isinstance(value, list | tuple):
            for at, item in enumerate(value):
                yield from _echoes_of(item, f"{path}[{at}]")
        else:
            yield from _echoes_of(value, path)


def _echoes_of(sent: Any, path: str) -> Iterator[str]:
    if isinstance(sent := dumped(sent), Mapping):
        yield from (f"{path}.{name}" for name in names.ECHOES if sent.get(name))
