"""What every body shares: the rules for requests, and the shapes of errors, warnings and pages."""

from collections.abc import Iterable
from itertools import chain, islice
from typing import Annotated, Any, Generic, Self, TypeVar, cast

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

from probeserve import types
from probeserve.errors import ProbeserveError
from probeserve.shapes.omissions import UNSTORABLE

Item = TypeVar("Item")

MAX_FIELDS = 32


def check_storable(text: str) -> str:
    if found := UNSTORABLE.search(text):
        fact = f"character {found.start()} is U+{ord(found.group()):04X}"
        reason = f"{fact}; NUL and unpaired surrogates are not accepted"
        raise PydanticCustomError("invalid_character", reason)
    return text


def _check_not_blank(text: str) -> str:
    if not text.strip():
        raise PydanticCustomError("text_empty", "the text is empty")
    return text


Storable = Annotated[str, AfterValidator(check_storable)]
Text = Annotated[Storable, AfterValidator(_check_not_blank)]
Name = Annotated[str, Field(min_length=1, max_length=256), AfterValidator(check_storable)]
Rate = Annotated[float, Field(gt=0, lt=1, strict=True)]


def bound_fields(sent: object, known: Iterable[str] = ()) -> object:
    """Each unknown field costs an error. No object has this many, so a few show the fault."""
    if isinstance(sent, dict) and len(sent) > MAX_FIELDS:
        return {name: sent[name] for name in chain(islice(sent, MAX_FIELDS), sent.keys() & known)}
    return sent


def optional(description: str, **limits: Any) -> Any:
    return Field(default=None, description=description, **limits)


def omitted_if(default: object, description: str | None = None) -> Any:
    """A field that is left out of a reply while it has its default."""
    return Field(default=default, exclude_if=lambda sent: sent == default, description=description)


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _bound_fields(cls, sent: object) -> object:
        return bound_fields(sent, cls.model_fields)


class Advice(BaseModel):
    option: str = Field(description="A field or parameter of the request.")
    value: str | bool | None = omitted_if(None, "Left out where only you can choose it.")


class Notice(BaseModel):
    """A warning on a data set or a job."""

    code: str
    message: str
    advice: list[Advice] = omitted_if([], "Any one of these would settle it.")


def notice(code: str, message: str, *advice: types.Advice) -> Notice:
    return Notice(code=code, message=message, advice=advice)


def advice_of(notices: Iterable[Notice]) -> list[types.Advice]:
    return [cast(types.Advice, advice.model_dump()) for one in notices for advice in one.advice]


class ErrorDetail(BaseModel):
    code: str
    message: str
    field: str | None = None
    advice: list[Advice] = omitted_if([], "Any one of these would settle it.")

    @classmethod
    def of(cls, error: ProbeserveError) -> Self:
        return cls(code=error.code, message=error.message, field=error.field, advice=error.advice)


class RequestError(ErrorDetail):
    """With the two fields that OpenAI's clients read."""

    type: str = Field(description="The kind of status, such as `invalid_request_error`.")
    param: str | None = Field(description="The same as `field`.")


class ErrorReply(BaseModel):
    error: RequestError


class Page(BaseModel, Generic[Item]):
    data: list[Item]
    next: str | None = Field(description="Pass as `after` for the next page; null on the last.")
