"""The list of texts and conversations that a caller hands to the SDK."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, cast, get_args

from probeserve.errors import InvalidInput, quote
from probeserve.messages import FIELDS_WITH_TEXT, strings_of, tidy
from probeserve.types import Content, Message, Role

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


def checked_content(content: Content) -> Content:
    """The service's own rules, for what is scored without it."""
    if not (content.strip() if isinstance(content, str) else content):
        raise InvalidInput("text_empty", "the text is empty")
    if isinstance(content, str):
        _check_characters(content)
        return content
    return [_checked_message(at, sent) for at, sent in enumerate(content)]


def _checked_message(at: int, sent: object) -> Message:
    try:
        message = cast(Message, tidy(sent))
        has_its_fields = "role" in message and message.keys() & FIELDS_WITH_TEXT
        if not has_its_fields or message.keys() - Message.__annotations__:
            raise KeyError
        for string in strings_of(message):
            _check_characters(string.text)
    except InvalidInput as error:
        raise InvalidInput(error.code, f"message {at}: {error.message}") from None
    except (AttributeError, KeyError, TypeError):
        reason = f"message {at} must have a role and its text, in the fields of OpenAI's chat API"
        raise InvalidInput("invalid_request", reason) from None
    if message["role"] not in get_args(Role):
        reason = f"the roles are {', '.join(get_args(Role))}; message {at} has"
        raise InvalidInput("invalid_request", f"{reason} {quote(message['role'])}")
    return message


def _check_characters(text: str) -> None:
    if found := UNSTORABLE.search(text):
        reason = f"character {found.start()} is NUL or an unpaired surrogate"
        raise InvalidInput("invalid_character", reason)
