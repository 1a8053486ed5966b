"""Data sets and their rows."""

import math
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

from schemas.base import Name, Notice, Request, Text
from schemas.texts import Content, Conversation

Split = Literal["train", "validation", "test"]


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

    @model_validator(mode="after")
    def _has_one_content(self) -> Self:
        if (self.text is None) == (self.messages is None):
            raise PydanticCustomError("content_required", "give either text or messages")
        return self

    @property
    def content(self) -> Content:
        return self.text or self.messages or ""


class DatasetCreate(Request):
    name: Name | None = None
    rows: list[Row] = Field(min_length=1, fail_fast=True)


class LabelSummary(BaseModel):
    num_distinct: int
    counts: dict[str, int] = Field(description="The 100 most frequent labels.")


class Dataset(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    name: str | None
    num_rows: int
    labels: LabelSummary
    warnings: list[Notice]
    created_at: datetime
