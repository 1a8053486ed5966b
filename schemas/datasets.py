"""Data sets and their rows."""

import math
from datetime import datetime
from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

from probeserve.errors import InvalidInput
from probeserve.spans import check_span
from probeserve.types import Split
from schemas.base import Name, Notice, Request, Text
from schemas.texts import Content, Conversation, Offset, TextSpan, plain_span


def spell(value: object) -> object:
    """The one spelling rule: true is "true", 1 and 1.0 are "1", and a string stays as sent."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and not math.isfinite(value):
        raise PydanticCustomError("finite_number", "a number must be finite")
    if isinstance(value, int | float):
        return repr(value + 0).removesuffix(".0")  # adding 0 turns -0.0 into 0.0
    return value


Label = Annotated[Name, BeforeValidator(spell, json_schema_input_type=Name | float | bool)]


class Row(Request):
    text: Text | None = None
    messages: Conversation | None = None
    label: Label | None = None
    id: Label | None = Field(default=None, description="Your own name for the row.")
    split: Split | None = None
    group: Label | None = Field(default=None, description="A group never straddles a split.")
    span: TextSpan | None = Field(default=None, exclude_if=lambda span: span is None)

    @model_validator(mode="after")
    def _has_one_content(self) -> Self:
        if (self.text is None) == (self.messages is None):
            raise PydanticCustomError("content_required", "give either text or messages")
        if span := plain_span(self.span):
            try:
                check_span(self.content, span)
            except InvalidInput as error:
                raise PydanticCustomError("span_invalid", "{why}", {"why": error.message}) from None
        return self

    @property
    def content(self) -> Content:
        return self.text or self.messages or ""


class DatasetCreate(Request):
    name: Name | None = None
    rows: list[Row] = Field(min_length=1, fail_fast=True)


class Revision(Request):
    """Rows are named by their place in the data set, from 0."""

    name: Name | None = Field(default=None, description="Default: the parent's.")
    add: list[Row] = Field(default=[], fail_fast=True, description="They go at the end.")
    relabel: dict[Annotated[int, Field(ge=0)], Label | None] = Field(
        default={}, description="Null takes a row's label away."
    )
    remove: list[Offset] = Field(default=[], fail_fast=True)


class LabelSummary(BaseModel):
    num_distinct: int
    counts: dict[str, int] = Field(description="The 100 most frequent labels.")


class Dataset(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    name: str | None
    num_rows: int
    parent: str | None = Field(default=None, description="The data set that this one revises.")
    labels: LabelSummary
    warnings: list[Notice]
    created_at: datetime
