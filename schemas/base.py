"""Rules that hold for every body."""

from itertools import chain, islice
from typing import Annotated, Any, Generic, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

from probeserve.contents import UNSTORABLE

Item = TypeVar("Item")

MAX_FIELDS = 32


def check_storable(text: str) -> str:
    if found := UNSTORABLE.search(text):
        raise PydanticCustomError(
            "invalid_character",
            "character {index} is {point}; NUL and unpaired surrogates are not accepted",
            {"index": found.start(), "point": f"U+{ord(found.group()):04X}"},
        )
    return text


def _check_not_blank(text: str) -> str:
    if not text.strip():
        raise PydanticCustomError("text_empty", "the text is empty")
    return text


Storable = Annotated[str, AfterValidator(check_storable)]
Text = Annotated[Storable, AfterValidator(_check_not_blank)]
Name = Annotated[str, Field(min_length=1, max_length=256), AfterValidator(check_storable)]


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _bound_the_errors(cls, sent: object) -> object:
        """Each unknown field costs an error. No body has this many, so one of them is kept."""
        if isinstance(sent, dict) and len(sent) > MAX_FIELDS:
            return {
                name: sent[name]
                for name in chain(islice(sent, MAX_FIELDS), sent.keys() & cls.model_fields)
            }
        return sent


def unless_empty(description: str) -> Any:
    """A field of multi-label replies, which others leave out."""
    return Field(default={}, exclude_if=lambda value: not value, description=description)


class Advice(BaseModel):
    option: str = Field(description="A field or parameter of the request.")
    value: str | bool | None = Field(
        default=None,
        exclude_if=lambda value: value is None,
        description="Left out where only you can choose it.",
    )


AdviceList = Annotated[
    list[Advice],
    Field(exclude_if=lambda advice: not advice, description="Any one of these would settle it."),
]


class Notice(BaseModel):
    """A warning on a data set or a job."""

    code: str
    message: str
    advice: AdviceList = []


class Page(BaseModel, Generic[Item]):
    data: list[Item]
    next: str | None = Field(description="Pass as `after` for the next page; null on the last.")
