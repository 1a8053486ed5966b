"""Requests and replies in the shape of OpenAI's embeddings API."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Discriminator, FailFast, Field, Tag
from pydantic_core import PydanticCustomError

from probeserve.types import Overflow, Pool
from schemas.base import Name, Notice, Request, Storable, optional
from schemas.texts import MaxTokens, Offset, Roles, SentConversation, Spans


def _as_inputs(sent: object) -> object:
    first = sent[0] if isinstance(sent, list) and sent else None
    if isinstance(first[0] if isinstance(first, list) and first else first, int):
        reason = "send texts, since token ids are those of another model's tokenizer"
        raise PydanticCustomError("content_unsupported", reason)
    return [sent] if isinstance(sent, str) else sent


_Input = Annotated[
    Annotated[str, Tag("text")] | Annotated[SentConversation, Tag("messages")],
    Discriminator(lambda sent: "messages" if isinstance(sent, list) else "text"),
]


class Pooling(Request):
    """Which activations to give."""

    layer: Offset | None = optional("Default: half the depth.")
    pool: Pool = "mean"
    max_tokens: MaxTokens = 512
    overflow: Overflow = "window"
    roles: Roles = None


class EmbeddingRequest(Pooling):
    input: Annotated[
        Annotated[list[_Input], FailFast()],
        BeforeValidator(_as_inputs, json_schema_input_type=str | list[str | SentConversation]),
        Field(min_length=1),
    ]
    spans: Spans = None
    model: Name | None = optional("Default: the first model served.")
    encoding_format: Literal["float", "base64"] = "float"
    dimensions: int | None = optional("It can only be the model's width.")
    user: Storable | None = optional("Ignored.")


class Embedding(BaseModel):
    object: Literal["embedding"] = "embedding"
    index: int
    embedding: list[float] | str = Field(description="In base64, little-endian float32.")
    truncated: bool
    warnings: list[Notice] | None = None


class EmbeddingUsage(BaseModel):
    prompt_tokens: int
    total_tokens: int


class EmbeddingReply(BaseModel):
    object: Literal["list"] = "list"
    data: list[Embedding]
    model: str
    layer: int
    usage: EmbeddingUsage
