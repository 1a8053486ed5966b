"""What a model reads, and how it is turned into tokens."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from schemas.base import Request, Storable

Role = Literal["system", "developer", "user", "assistant", "tool"]
Overflow = Literal["truncate", "error", "window"]


class Message(Request):
    role: Role
    content: Storable


Conversation = Annotated[list[Message], Field(min_length=1, fail_fast=True)]
Content = str | list[Message]


def plain_text(content: Content) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(f"{message.role}: {message.content}" for message in content)


class TokenHandling(BaseModel):
    """Fixed when a probe is trained, and repeated whenever it scores."""

    model_config = ConfigDict(frozen=True)

    max_tokens: int
    overflow: Overflow = "truncate"
    roles: tuple[Role, ...] | None = None
