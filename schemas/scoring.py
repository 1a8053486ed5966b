"""Scoring requests and their replies."""

from typing import Annotated, Any, Literal, Self, cast

from pydantic import (
    BaseModel,
    BeforeValidator,
    FailFast,
    Field,
    ModelWrapValidatorHandler,
    model_validator,
)
from pydantic_core import PydanticCustomError

from probeserve import types
from probeserve.types import OnError, Overflow
from schemas.base import ErrorDetail, Name, Notice, Request, omitted_if, optional
from schemas.tags import FoundTag, WrongTag
from schemas.texts import Roles, SentConversation, Spans

OverflowOverride = Annotated[Overflow | None, Field(description="Default: each probe's own.")]
RolesOverride = Annotated[Roles, Field(description="The turns to pool. Default: each probe's own.")]


class ScoreRequest(Request):
    probes: list[Name] = Field(min_length=1, max_length=1024, fail_fast=True)
    texts: list[str] | None = Field(default=None, min_length=1, fail_fast=True)
    conversations: list[SentConversation] | None = Field(default=None, min_length=1, fail_fast=True)
    spans: Spans = None
    explain: bool = False
    per_message: bool = Field(default=False, description="Adds a score for each message.")
    mask: bool = Field(
        default=False, description="Adds a masked copy to each prediction that has `tags`."
    )
    overflow: OverflowOverride = None
    roles: RolesOverride = None
    on_error: OnError = Field(
        default="fail",
        description="`report` puts an `error` on the result or prediction that failed.",
    )

    @model_validator(mode="after")
    def _has_one_content(self) -> Self:
        if (self.texts is None) == (self.conversations is None):
            raise PydanticCustomError("content_required", "give either texts or conversations")
        return self


class Peak(BaseModel):
    start: int = Field(description="In Unicode code points of the text, or of the message.")
    end: int
    message: int | None = optional("The index, in a conversation.")
    field: str | None = optional("Which of the message's strings, if not a plain `content`.")


class Span(Peak):
    contribution: float


class Explanation(BaseModel):
    label: str | None = optional("The predicted class, whose logit this is.")
    output: float = Field(description="Equals `bias` plus the contributions.")
    bias: float
    spans: list[Span]
    mean_term: float = Field(description="What the text's mean activation alone would add.")
    within_text_term: float = Field(description="What the tokens add by differing from that mean.")


class Scores(BaseModel):
    label: str | None = None
    labels: list[str] | None = optional(
        "In place of `label`: the categories above their thresholds."
    )
    probabilities: dict[str, float] | None = None
    flagged: bool | None = optional("With a threshold: the decision to act on.")
    review: bool | None = optional("With a review band: not flagged, but close enough to look at.")
    value: float | None = None
    tags: list[FoundTag] | None = optional(
        "Of a tagging probe. `labels` are then theirs, and each of the `probabilities` is that "
        "of the likeliest word."
    )

    def as_dict(self) -> types.Scores:
        """In which an absent field is None."""
        tags = {"tags": [tag.model_dump() for tag in self.tags]} if self.tags else {}
        return cast(types.Scores, vars(self) | tags)


class MessageScores(Scores):
    message: int
    field: str | None = optional("Where this turn begins, in a message that holds several.")


class Prediction(Scores):
    probe: str
    peak: Peak | None = optional("Of a monitor: what set the score.")
    peaks: dict[str, Peak] | None = optional("One for each of `labels`.")
    messages: list[MessageScores] | None = optional("With `per_message`: each pooled message.")
    explanation: Explanation | None = None
    explanations: dict[str, Explanation] | None = optional(
        "One for each category. `explanation` is of the leading one."
    )
    masked_text: str | None = omitted_if(None, "With `mask`: `<LABEL>` stands in each tag's place.")
    masked_messages: list[dict[str, Any]] | None = omitted_if(
        None, "Likewise of a conversation, in the shape that was sent."
    )
    missed_tags: list[WrongTag] | None = omitted_if(
        None,
        "In a job's rows with `include=input`: the row's `tags` that were not found with the same "
        "edges and label.",
    )
    false_tags: list[WrongTag] | None = omitted_if(None, "Likewise, those that the row lacks.")
    error: ErrorDetail | None = optional("In place of all the scores.")


class TextResult(BaseModel):
    num_tokens: int
    truncated: bool
    num_unread_messages: int | None = optional(
        "Of a conversation that was cut: those of which nothing was read."
    )
    predictions: dict[str, Prediction]
    warnings: list[Notice] | None = optional("Of how the messages were read, or of an older probe.")
    error: ErrorDetail | None = optional("In place of the predictions.")

    @classmethod
    def failed(cls, error: ErrorDetail) -> Self:
        return cls(num_tokens=0, truncated=False, predictions={}, error=error)


class Usage(BaseModel):
    num_tokens: int
    num_cached_tokens: int = Field(default=0, description="Those that were not read again.")


class ScoreReply(BaseModel):
    results: list[TextResult]
    usage: Usage


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


class PredictParameters(Request):
    top_k: int | None = Field(default=None, ge=1, strict=True)
    function_to_apply: Literal["softmax", "sigmoid"] | None = None
    aggregation_strategy: Literal["none", "simple", "first", "average", "max"] | None = optional(
        "For a tagging probe, which takes `simple` and `average`. Both give its tags."
    )
    ignore_labels: list[Name] | None = optional(
        "For a tagging probe: the labels to leave out.", max_length=1024, fail_fast=True
    )
    stride: int | None = optional("Refused, since a probe's windows overlap as in its training.")
    overflow: OverflowOverride = None


class PredictRequest(Request):
    """Hugging Face's request, for text or token classification."""

    inputs: Annotated[
        Annotated[list[str], FailFast()],
        BeforeValidator(_as_list, json_schema_input_type=str | list[str]),
        Field(min_length=1),
    ]
    parameters: PredictParameters | None = None
    _is_one_string: bool = False

    @model_validator(mode="wrap")
    @classmethod
    def _note_one_string(cls, sent: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        request = validate(sent)
        if isinstance(sent, dict):
            request._is_one_string = isinstance(sent["inputs"], str)
        return request

    @property
    def is_one_string(self) -> bool:
        return self._is_one_string


class Entity(BaseModel):
    """A tag, as Hugging Face's token classification gives it."""

    entity_group: str
    score: float
    word: str
    start: int
    end: int


class LabelScore(BaseModel):
    label: str = Field(description='A class, or "value" for regression.')
    score: float
