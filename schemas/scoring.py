"""Scoring requests and their replies."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, FailFast, Field, model_validator
from pydantic_core import PydanticCustomError

from schemas.base import Name, Notice, Request, Text
from schemas.texts import Conversation


class ScoreRequest(Request):
    probes: list[Name] = Field(min_length=1, max_length=1024, fail_fast=True)
    texts: list[Text] | None = Field(default=None, min_length=1, fail_fast=True)
    conversations: list[Conversation] | None = Field(default=None, min_length=1, fail_fast=True)
    explain: bool = False

    @model_validator(mode="after")
    def _has_one_content(self) -> Self:
        if (self.texts is None) == (self.conversations is None):
            raise PydanticCustomError("content_required", "give either texts or conversations")
        return self


class Span(BaseModel):
    start: int = Field(description="In Unicode code points of the text, or of the message.")
    end: int
    contribution: float
    message: int | None = Field(default=None, description="The index, in a conversation.")


class Explanation(BaseModel):
    label: str | None = Field(default=None, description="The predicted class, whose logit this is.")
    output: float = Field(description="Equals `bias` plus the contributions.")
    bias: float
    spans: list[Span]
    mean_term: float = Field(description="What the text's mean activation alone would add.")
    within_text_term: float = Field(description="What the tokens add by differing from that mean.")


class Prediction(BaseModel):
    probe: str
    label: str | None = None
    probabilities: dict[str, float] | None = None
    flagged: bool | None = Field(
        default=None, description="With a threshold: the decision to act on."
    )
    value: float | None = None
    explanation: Explanation | None = None


class TextResult(BaseModel):
    num_tokens: int
    truncated: bool
    predictions: dict[str, Prediction]
    warnings: list[Notice] | None = Field(
        default=None, description="Where the chat template did not take the messages as sent."
    )


class Usage(BaseModel):
    num_tokens: int


class ScoreReply(BaseModel):
    results: list[TextResult]
    usage: Usage


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


class PredictParameters(Request):
    top_k: int | None = Field(default=None, ge=1, strict=True)
    function_to_apply: Literal["softmax"] | None = None


class PredictRequest(Request):
    """Hugging Face's text-classification request."""

    inputs: Annotated[
        Annotated[list[Text], FailFast()],
        BeforeValidator(_as_list, json_schema_input_type=str | list[str]),
        Field(min_length=1),
    ]
    parameters: PredictParameters | None = None


class LabelScore(BaseModel):
    label: str = Field(description='A class, or "value" for regression.')
    score: float
