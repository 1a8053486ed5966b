"""Guards: which probes read which roles, what follows from a flag, and the reply to a check."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    PlainValidator,
    field_validator,
    model_validator,
)
from pydantic_core import PydanticCustomError

from probeserve.types import Role
from schemas.base import (
    ErrorDetail,
    Name,
    Notice,
    Request,
    bound_fields,
    check_storable,
    omitted_if,
    optional,
)
from schemas.scoring import Prediction, Usage
from schemas.texts import Roles

MAX_RULES = 32
MAX_METADATA_KEYS, MAX_METADATA_CHARS = 16, 512

GuardName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$", max_length=128)]
ErrorAction = Literal["allow", "block"]
Action = Literal["allow", "block", "mask"]
RuleAction = Literal["block", "log", "mask"]
RuleStatus = Literal["passed", "flagged", "skipped", "failed", "pending"]
Scalar = str | bool | int | float


def _check_scalar(value: object) -> Scalar:
    """Not a union, whose errors would name its branches."""
    if not isinstance(value, Scalar) or value != value or value in (float("inf"), -float("inf")):
        raise ValueError("a value is a string, a finite number or a boolean")
    if len(str(value)) > MAX_METADATA_CHARS:
        raise ValueError(f"a value has at most {MAX_METADATA_CHARS} characters")
    return check_storable(value) if isinstance(value, str) else value


MetadataKey = Annotated[str, Field(pattern=r"^[^=\x00]+$", max_length=64)]
MetadataValue = Annotated[Scalar, PlainValidator(_check_scalar, json_schema_input_type=Scalar)]
Metadata = Annotated[
    dict[MetadataKey, MetadataValue],
    Field(max_length=MAX_METADATA_KEYS),
    BeforeValidator(bound_fields),
]


class GuardRule(Request):
    probe: Name = Field(description="An id, or an alias, which the rule follows as it moves.")
    roles: Annotated[Roles, Field(description="The turns to read. Default: the probe's own.")] = (
        None
    )
    action: RuleAction = Field(
        description="On a flag. `log` is shadow mode, and never blocks. "
        "`mask` needs a tagging probe."
    )


class GuardLog(Request):
    days: float = Field(default=7, gt=0, le=366, description="Then a decision is deleted.")
    texts: Literal["none", "flagged", "all"] = Field(
        default="none", description="Which decisions keep their text."
    )
    sample: float = Field(
        default=0, ge=0, le=1, description="The share of unflagged texts that `flagged` keeps too."
    )
    unmasked: bool = Field(
        default=False, description="Keep a text as it was sent, with what `mask` rules found in it."
    )

    def sampling_rate(self, is_flagged: bool) -> float:
        """The chance that such a text is kept."""
        if self.texts == "flagged":
            return 1 if is_flagged else self.sample
        return 1 if self.texts == "all" else 0


class GuardPolicy(Request):
    rules: list[GuardRule] = Field(min_length=1, max_length=MAX_RULES, fail_fast=True)
    on_error: ErrorAction = Field(
        default="block", description="When a `block` or `mask` rule cannot be scored."
    )
    log: GuardLog = GuardLog()
    skip_media: bool = Field(
        default=False,
        description="No probe reads an image, a sound or a file. "
        "If this is false, a rule fails on a turn that holds one.",
    )
    timeout_seconds: float | None = optional("A rule that takes longer fails.", gt=0, le=3600)

    @property
    def is_live(self) -> bool:
        return any(rule.action != "log" for rule in self.rules)

    @property
    def action_when_down(self) -> ErrorAction:
        return self.on_error if self.is_live else "allow"


class GuardUpdate(GuardPolicy):
    expected_version: int | None = optional(
        "If the guard has another, it stays, and the reply is 409 `guard_changed`. "
        "0 means that it must not exist.",
        ge=0,
        strict=True,
    )


class Guard(BaseModel):
    name: str
    version: int = Field(description="Goes up with each change, but not when an alias moves.")
    rules: list[GuardRule]
    on_error: ErrorAction
    log: GuardLog
    skip_media: bool
    timeout_seconds: float | None
    probes: dict[str, str] = Field(description="The id that each rule's `probe` stands for now.")
    warnings: list[Notice]
    created_at: datetime
    updated_at: datetime


class CheckRequest(Request):
    text: Annotated[str | None, PlainValidator(lambda sent: sent, str | None)] = optional(
        "Every rule reads it, whatever its roles."
    )
    messages: list[Any] | None = optional("In any shape that `/v1/score` takes.", min_length=1)
    metadata: Metadata = Field(default={}, description="For the log. Null values are left out.")
    stream: Name | None = optional(
        "Any id for one reply that is checked as it grows. Its checks are logged as one decision."
    )

    @field_validator("metadata", mode="before")
    @classmethod
    def _without_nulls(cls, sent: object) -> object:
        """A caller's own `user: None` must not fail a check."""
        if not isinstance(sent, dict):
            return {} if sent is None else sent
        return {key: value for key, value in sent.items() if value is not None}

    @model_validator(mode="after")
    def _has_one_content(self) -> Self:
        if not isinstance(self.text, str | None):
            raise ValueError("`text` is a string")
        if (self.text is None) == (self.messages is None):
            raise PydanticCustomError("content_required", "give either text or messages")
        return self

    @property
    def sent(self) -> str | list[Any]:
        return self.messages or self.text or ""


class RuleResult(BaseModel):
    probe: str = Field(description="As the rule names it. The prediction has its id.")
    roles: list[Role] | None = optional("Those that it reads; absent for all.")
    action: RuleAction
    status: RuleStatus = Field(
        description="`skipped`: no turn of its roles has text. "
        "`pending`: a `log` rule on a slower model, whose result goes only to the log."
    )
    prediction: Prediction | None = None
    error: ErrorDetail | None = optional("Why it failed.")


class CheckReply(BaseModel):
    id: str = Field(description="Of its decision in the log.")
    action: Action
    text: str | None = optional("With `mask`: the text to use in place of the one sent.")
    messages: list[Any] | None = optional("With `mask`: the same for messages, in their shape.")
    rules: list[RuleResult]
    error: ErrorDetail | None = optional(
        "A `block` or `mask` rule failed and no `block` rule flagged, so the guard's `on_error` "
        "decided whether to block."
    )
    on_error: ErrorAction = Field(description="What to do if a later check gets no answer.")
    version: int = Field(description="The guard's.")
    warnings: list[Notice] = omitted_if([])
    usage: Usage
