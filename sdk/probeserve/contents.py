"""The list of texts and conversations that a caller hands to the SDK."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from probeserve.errors import InvalidInput, quote
from probeserve.shapes.omissions import UNSTORABLE
from probeserve.shapes.reading import Reading, read_content
from probeserve.types import Content


def as_contents(texts: Iterable[Content]) -> list[Content]:
    """Refuses one text or conversation in place of a list, which would be scored in pieces."""
    is_one = isinstance(texts, str | Mapping) or hasattr(texts, "columns")
    contents: list[Any] = [] if is_one else list(texts)
    if is_one or any(is_one_message(content) for content in contents):
        reason = "give a list, of texts or of conversations; a conversation is a list of messages"
        raise InvalidInput("invalid_request", reason).at("texts")
    for at, content in enumerate(contents):
        if isinstance(content, bytes) or not isinstance(content, Iterable):
            reason = f"this is neither a text nor a conversation: {quote(content)}"
            raise InvalidInput("invalid_request", reason).at(f"texts[{at}]")
    return [content if isinstance(content, str) else list(content) for content in contents]


def checked_reading(content: Content, unwanted: re.Pattern[str] = UNSTORABLE) -> Reading:
    """The service's own rules, for what is scored without it."""
    if not (content.strip() if isinstance(content, str) else content):
        raise InvalidInput("text_empty", "the text is empty")
    try:
        return read_content(content, unwanted=unwanted)
    except InvalidInput as error:
        if not error.field:
            raise
        index, _, path = error.field.removeprefix("[").partition("]")
        where = ", ".join(filter(None, [f"message {index}", path.removeprefix(".")]))
        code = error.code if error.code == "content_unsupported" else "invalid_request"
        raise InvalidInput(code, f"{where}: {error.reason}") from None


def is_one_message(content: object) -> bool:
    return isinstance(content, Mapping) or hasattr(content, "model_dump")
