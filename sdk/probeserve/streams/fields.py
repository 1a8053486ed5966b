"""A chunk's objects. A field is read by taking it, and text that is left over is refused."""

import json
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from probeserve.errors import InvalidInput, quote
from probeserve.shapes.fields import dumped
from probeserve.types import Advice

# These say how to handle a chunk, are opaque, or repeat its text.
_ASIDES = """id item_id call_id file_id container_id type object role status phase model provider
    created system_fingerprint service_tier obfuscation usage x_groq moderation error
    finish_reason native_finish_reason stop_reason matched_stop logprobs snapshot
    prompt_filter_results content_filter_results content_filter_result
    signature thought_signature thought_signatures encrypted_content format
    caller namespace created_by parsed parsed_arguments"""
ASIDES = frozenset(_ASIDES.split())


def strings_in(
    value: object, path: str = "", skipped: Collection[str] = ASIDES
) -> Iterator[tuple[str, str]]:
    """Each string that may be text, with its path. An object of an unknown type may be too."""
    value = dumped(value)
    if isinstance(value, Mapping):
        for name, inner in value.items():
            if name not in skipped:
                yield from strings_in(inner, f"{path}.{name}".removeprefix("."), skipped)
    elif isinstance(value, list | tuple):
        for at, inner in enumerate(value):
            yield from strings_in(inner, f"{path}[{at}]", skipped)
    elif not isinstance(value, int | float | None) and (text := str(value)):
        yield path, text


def unreadable(what: str, name: str | None = None) -> InvalidInput:
    advice = [Advice(option="skip_fields", value=name)] if name else []
    reason = f"the stream holds {what}, which a guard cannot read"
    return InvalidInput("chunk_unsupported", reason, "chunks", advice)


class Fields:
    def __init__(self, sent: object, skipped: frozenset[str], path: str = "") -> None:
        if not isinstance(sent := dumped(sent), Mapping):
            raise unreadable(f"{path or 'a chunk'} of type {type(sent).__name__}")
        self.left, self.skipped, self._path = dict(sent), skipped, path
        self.kind = kind if isinstance(kind := sent.get("type"), str) else ""
        self._inner: list[Fields] = []

    def take(self, name: str) -> Any:
        return self.left.pop(name, None)

    def text(self, name: str) -> str:
        """Any other value stays, to be refused if it holds text."""
        return self.take(name) if isinstance(self.left.get(name), str) else ""

    def text_or_json(self, name: str) -> str:
        if isinstance(value := self.take(name), str | None):
            return value or ""
        return json.dumps(value, ensure_ascii=False, default=str)

    def index(self, name: str) -> int | None:
        return self.take(name) if isinstance(self.left.get(name), int) else None

    def open(self, name: str) -> "Fields":
        return self._add(self.take(name) or {}, name)

    def each(self, name: str) -> list["Fields"]:
        if not isinstance(self.left.get(name), list | tuple):
            return []
        return [self._add(one, f"{name}[{at}]") for at, one in enumerate(self.take(name))]

    def refuse_unread(self) -> None:
        for name, value in self.left.items():
            if any(strings_in({name: value}, skipped=self.skipped)):
                raise unreadable(quote(f"{self._path}.{name}".removeprefix(".")), name)
        for inner in self._inner:
            inner.refuse_unread()

    def _add(self, sent: object, name: str) -> "Fields":
        self._inner.append(Fields(sent, self.skipped, f"{self._path}.{name}".removeprefix(".")))
        return self._inner[-1]
