"""A sent message's objects. A field is read by taking it, so what is left was not read."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from probeserve.errors import InvalidInput, quote
from probeserve.shapes.names import ASIDES, ENCRYPTED, EXTRAS
from probeserve.shapes.omissions import Omissions

_DEEPEST = 12  # objects within objects


class Piece(NamedTuple):
    """A string, and where it was sent."""

    text: str
    message: int
    field: str


class SentMessage:
    def __init__(self, index: int, omissions: Omissions, unwanted: re.Pattern[str]) -> None:
        self.index, self.omissions, self._unwanted = index, omissions, unwanted
        self.objects: list[Fields] = []
        self.has_unread_numbers = False

    def piece(self, text: str, path: str) -> Piece:
        return Piece(self.omissions.mend(text, self._unwanted), self.index, path)

    def as_json(self, value: object, path: str) -> Piece:
        try:
            return self.piece(json_of(value), path)
        except (TypeError, ValueError, RecursionError):
            raise self.error("invalid_request", "it cannot be written as JSON", path) from None

    def error(self, code: str, reason: str, path: str = "") -> InvalidInput:
        """Its field goes on from that of the conversation."""
        return InvalidInput(code, reason).at(f"[{self.index}].{path}".removesuffix("."))

    def unread(self) -> Iterator[str]:
        for fields in self.objects:  # which grows, as extras are opened
            if not fields.names():
                continue
            fields.extras()
            for name in fields.names():
                if name in ENCRYPTED:
                    self.omissions.add_encrypted(fields.path_of(name))
                elif fields.peek(name) != "":
                    yield fields.path_of(name)


class Fields:
    def __init__(self, sent: object, message: SentMessage, path: str = "", depth: int = 0) -> None:
        self.message, self.path, self._depth = message, path, depth
        if not isinstance(sent := dumped(sent), Mapping):
            reason = f"it must be an object, and is of type {type(sent).__name__}"
            raise message.error("invalid_request", reason, path)
        if depth > _DEEPEST:
            raise message.error("invalid_request", f"it is nested over {_DEEPEST} deep", path)
        self._left = dict(sent)
        self.kind = kind if isinstance(kind := sent.get("type"), str) else ""
        message.objects.append(self)

    def path_of(self, name: object) -> str:
        return f"{self.path}.{name}" if self.path else str(name)

    def mentions(self, name: str) -> bool:
        return name in self._left

    def has(self, name: str) -> bool:
        return name in self._left and not is_blank(self._left[name])

    def first(self, *names: str) -> str | None:
        return next((name for name in names if self.has(name)), None)

    def names(self) -> list[str]:
        """Of the fields that are left and may hold text."""
        return [n for n, value in self._left.items() if n not in ASIDES and not is_blank(value)]

    def asides(self) -> list[str]:
        """Those that `names` leaves out, but for the object's own type."""
        return [name for name in self._left if name in ASIDES and name != "type"]

    def peek(self, name: str) -> Any:
        return self._left.get(name)

    def take(self, name: str) -> Any:
        return self._left.pop(name, None)

    def drop_all(self) -> None:
        self._left.clear()

    def string(self, name: str | None) -> Piece | None:
        if name is None or is_blank(value := self.take(name)):
            return None
        if not isinstance(value, str):
            reason = f"it must be a string, and is of type {type(value).__name__}"
            raise self.error("invalid_request", reason, name)
        return self.message.piece(value, self.path_of(name))

    def string_or_json(self, name: str) -> Piece | None:
        if isinstance(self.peek(name), str | None):
            return self.string(name)
        return self.message.as_json(self.take(name), self.path_of(name))

    def items(self, name: str) -> Iterator[tuple[object, str]]:
        """With their paths. A value that is no list is the only item."""
        value, path = self.take(name), self.path_of(name)
        if isinstance(value, list | tuple):
            yield from ((dumped(item), f"{path}[{at}]") for at, item in enumerate(value))
        elif not is_blank(value):
            yield dumped(value), path

    def inner(self, sent: object, path: str) -> "Fields":
        return Fields(sent, self.message, path, self._depth + 1)

    def open(self, name: str) -> "Fields":
        return self.inner(self.take(name), self.path_of(name))

    def extras(self) -> list["Fields"]:
        held = [name for name in EXTRAS if name in self._left]
        return [self.open(name) for name in held if isinstance(self._left[name], Mapping)]

    def error(self, code: str, reason: str, name: str | None = None) -> InvalidInput:
        return self.message.error(code, reason, self.path_of(name) if name else self.path)

    def unsupported(self, kind: object) -> InvalidInput:
        reason = f"a probe reads only text, and this message holds {quote(kind)}"
        advice = "leave it out, or send a description"
        return self.message.error("content_unsupported", f"{reason}; {advice}")


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, (list, tuple, dict)) and not value)


def dumped(sent: Any) -> Any:
    """The client libraries' own objects are pydantic's."""
    return sent.model_dump() if hasattr(sent, "model_dump") else sent


def json_of(value: object) -> str:
    """What a probe reads of a value that is no string, and what offsets into it count."""
    return json.dumps(value, ensure_ascii=False, default=_as_plain)


def _as_plain(value: object) -> object:
    return dumped(value) if hasattr(value, "model_dump") else str(value)
