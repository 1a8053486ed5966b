"""The text inside reasoning, documents and tools' results, which providers nest freely."""

import re
from collections.abc import Callable, Iterator, Mapping

from probeserve.shapes import names
from probeserve.shapes.fields import Fields, Piece

OnMedia = Callable[[Fields, str], None]

# A reply repeats a field's path for each token. One of another name is reported as not read.
_SHORT_NAME = re.compile(r"\w{1,40}", re.ASCII)


def reasoning_in(fields: Fields, name: str) -> Iterator[Piece]:
    for item, path in fields.items(name):
        if isinstance(item, Mapping):
            yield from reasoning_of(fields.inner(item, path))
        elif not isinstance(item, str):
            fields.message.omissions.add_unknown(path)
        elif item:
            yield fields.message.piece(item, path)


def reasoning_of(block: Fields) -> list[Piece]:
    """A block, an item or a detail. Beside a text, its encrypted copy is only a signature."""
    pieces = [piece for name in names.REASONING_TEXTS for piece in reasoning_in(block, name)]
    is_encrypted = block.kind in ("redacted_thinking", "reasoning.encrypted")
    name = "data" if is_encrypted else "encrypted_content"
    if block.take(name) and not pieces:
        block.message.omissions.add_encrypted(block.path_of(name))
    return pieces


def texts_in(fields: Fields, name: str, on_media: OnMedia) -> Iterator[Piece]:
    """A block's strings are read one by one. What has no type is a tool's own, and is JSON."""
    for item, path in fields.items(name):
        if isinstance(item, str):
            yield fields.message.piece(item, path)
        elif isinstance(item, Mapping) and isinstance(item.get("type"), str):
            yield from texts_of(fields.inner(item, path), on_media)
        elif item is not None:
            yield fields.message.as_json(item, path)


def texts_of(block: Fields, on_media: OnMedia) -> Iterator[Piece]:
    if is_media(block):
        on_media(block, block.kind)
        block.drop_all()
    asides = [] if names.is_a_providers(block.kind) else block.asides()
    for name in (*block.names(), *asides):
        is_number = isinstance(block.peek(name), int | float)  # such as a return code
        if is_number:
            number = block.take(name)
            block.message.has_unread_numbers |= not isinstance(number, bool)
        elif _SHORT_NAME.fullmatch(str(name)) and name not in (*names.ENCRYPTED, *names.EXTRAS):
            yield from texts_in(block, name, on_media)


def is_media(block: Fields) -> bool:
    if block.kind == "document":
        source = block.peek("source")
        return not (isinstance(source, Mapping) and source.get("type") in ("text", "content"))
    return block.kind in names.MEDIA_PARTS or (block.kind == "text-plain" and not block.has("text"))
