"""The list of texts and conversations that a caller hands to the SDK."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, get_args

from probeserve.errors import InvalidInput, quote
from probeserve.types import Content, Role

UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def as_contents(texts: Iterable[Content]) -> list[Content]:
    """Refuses one text or conversation in place of a list, which would be scored in pieces."""
    is_one = isinstance(texts, str | Mapping) or hasattr(texts, "columns")
    contents: list[Any] = [] if is_one else list(texts)
    if is_one or any(isinstance(content, Mapping) for content in contents):
        reason = "give a list, of texts or of conversations; a conversation is a list of messages"
        raise InvalidInput("invalid_request", reason).at("texts")
    for at, content in enumerate(contents):
        if isinstance(content, bytes) or not isinstance(content, Iterable):
            reason = f"this is neither a text nor a conversation: {quote(content)}"
            raise InvalidInput("invalid_request", reason).at(f"texts[{at}]")
    return [content if isinstance(content, str) else list(content) for content in contents]


def check_content(content: Content) -> None:
    """The service's own rules, for what is scored without it."""
    if not (content.strip() if isinstance(content, str) else content):
        raise InvalidInput("text_empty", "the text is empty")
    for at, message in enumerate([] if isinstance(content, str) else content):
        has_both = isinstance(message, Mapping) and message.keys() == {"role", "content"}
        if not (has_both and isinstance(message["content"], str)):
            reason = f"message {at} must have a role, a string as its content, and nothing else"
            raise InvalidInput("invalid_request", reason)
        if message["role"] not in get_args(Role):
            reason = f"the roles are {', '.join(get_args(Role))}; message {at} has"
            raise InvalidInput("invalid_request", f"{reason} {quote(message['role'])}")
    for text in [content] if isinstance(content, str) else (m["content"] for m in content):
        if found := UNSTORABLE.search(text):
            reason = f"character {found.start()} is NUL or an unpaired surrogate"
            raise InvalidInput("invalid_character", reason)
