"""A text or a conversation as a caller sent it, and the same in our one shape."""

from dataclasses import dataclass, field
from typing import Any

from pydantic import TypeAdapter, ValidationError

from probeserve.errors import InvalidInput
from probeserve.types import Role
from schemas.base import Notice, Storable
from schemas.scoring import Prediction
from schemas.settings import Settings
from schemas.texts import Content, Conversation

_TEXT: TypeAdapter[str] = TypeAdapter(Storable)
_CONVERSATION: TypeAdapter[Any] = TypeAdapter(Conversation)


@dataclass
class Received:
    content: Content
    warnings: list[Notice] = field(default_factory=list)
    roles_with_media: set[Role] = field(default_factory=set)

    def as_sent(self, prediction: Prediction) -> Prediction:
        """A copy whose places point into what the caller sent."""
        return prediction


def receive(sent: str | list[Any], settings: Settings) -> Received:
    """Leaves out images, audio and files. Raises `InvalidInput` for what cannot be read."""
    adapter = _TEXT if isinstance(sent, str) else _CONVERSATION
    try:
        return Received(adapter.validate_python(sent, context=settings))
    except ValidationError as error:
        raise InvalidInput("invalid_request", error.errors()[0]["msg"]) from None
