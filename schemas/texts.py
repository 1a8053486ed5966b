"""What a model reads."""

from typing import Annotated

from pydantic import Field

from probeserve import types
from schemas.base import Request, Storable


class Message(Request):
    role: types.Role
    content: Storable


Conversation = Annotated[list[Message], Field(min_length=1, fail_fast=True)]
Content = str | list[Message]


def plain_text(content: Content) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(f"{message.role}: {message.content}" for message in content)


def for_encoder(content: Content) -> types.Content:
    if isinstance(content, str):
        return content
    return [{"role": message.role, "content": message.content} for message in content]
