"""What the API takes and returns, as plain typed dictionaries with its own keys."""

from collections.abc import Sequence
from typing import Literal, TypedDict

Role = Literal["system", "developer", "user", "assistant", "tool"]
Overflow = Literal["truncate", "error", "window"]


class Message(TypedDict):
    role: Role
    content: str


Content = str | Sequence[Message]
