"""The strings of a text or a conversation in our shape, by the place that a tag names."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self, TypeVar

from probeserve.messages import MessageString, strings_of
from probeserve.types import Content, FoundTag, Tag

AnyTag = Tag | FoundTag
Placed = TypeVar("Placed", bound=AnyTag)


class Place(NamedTuple):
    """Both are None in a plain text."""

    message: int | None
    field: str | None

    @classmethod
    def of(cls, tag: Mapping[str, Any]) -> Self:
        return cls(tag.get("message"), tag.get("field"))

    def as_fields(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if value is not None}


def position(tag: AnyTag, offset: int) -> tuple[int, str, int]:
    """Orders the characters of all strings."""
    return tag.get("message") or 0, tag.get("field") or "", offset


def in_order(tags: Iterable[Placed]) -> list[Placed]:
    return sorted(tags, key=lambda tag: position(tag, tag["start"]))


def strings_in(content: Content) -> dict[Place, MessageString]:
    if isinstance(content, str):
        return {Place(None, None): MessageString("content", None, content)}
    return {
        Place(at, string.field): string
        for at, message in enumerate(content)
        for string in strings_of(message)
    }
