"""What a model reads."""

import hashlib
from typing import TYPE_CHECKING, Annotated, Any, cast

from pydantic import Field, SkipValidation

from probeserve import types
from probeserve.messages import strings_of
from schemas.base import Name, Request, optional

if TYPE_CHECKING:  # the same dictionary, once pydantic has checked it
    from probeserve.types import Message
else:
    from schemas.messages import Message

Conversation = Annotated[list[Message], Field(min_length=1, fail_fast=True)]
# As a caller sends it, still to be read by `probeserve.shapes`.
SentConversation = Annotated[
    list[SkipValidation[Message | dict[str, Any]]],
    Field(description="Chat messages, Responses items, or Anthropic's or LangChain's messages."),
]
Content = str | list[Message]
Offset = Annotated[int, Field(ge=0, strict=True)]
MaxTokens = Annotated[int, Field(ge=1, le=1 << 24, strict=True)]
Roles = Annotated[
    list[types.Role] | None,
    Field(min_length=1, max_length=100, fail_fast=True, description="Pools only their turns."),
]


class TextSpan(Request):
    """The characters to pool. The model still reads what is before them."""

    start: Offset = Field(description="In Unicode code points of the text, or of the message.")
    end: Offset
    message: Offset | None = optional("The index, in a conversation.")
    field: Name | None = optional("Which of the message's strings, if not a plain `content`.")


def plain_span(span: TextSpan | None) -> types.TextSpan | None:
    return cast(types.TextSpan, span.model_dump(exclude_none=True)) if span else None


Spans = Annotated[
    list[TextSpan | None] | None,
    Field(fail_fast=True, description="One for each text; null pools all of it."),
]


def plain_text(content: Content) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(f"{message['role']}: {' '.join(_strings(message))}" for message in content)


def count_chars(content: Content) -> int:
    """The length of `plain_text`, without making it."""
    if isinstance(content, str):
        return len(content)
    return sum(len(m["role"]) + 3 + _joined_length(_strings(m)) for m in content) - 1


def _strings(message: Message) -> list[str]:
    return [string.text for string in strings_of(message)]


def _joined_length(strings: list[str]) -> int:
    return sum(map(len, strings)) + max(len(strings) - 1, 0)


def squeeze(text: str) -> str:
    """The same for strings that differ only in case and spacing."""
    return "".join(text.casefold().split())


def fingerprint(content: Content) -> str:
    return hashlib.blake2b(squeeze(plain_text(content)).encode(), digest_size=12).hexdigest()
