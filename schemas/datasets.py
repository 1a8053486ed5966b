"""Data sets and their rows."""

import math
from collections.abc import Iterable
from datetime import datetime
from itertools import chain
from typing import Annotated, Self, cast

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    FailFast,
    Field,
    ModelWrapValidatorHandler,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import PydanticCustomError

from probeserve import types
from probeserve.errors import InvalidInput
from probeserve.shapes.omissions import Omissions
from probeserve.shapes.reading import Reading, blamed_on, read_content
from probeserve.spans import check_span
from probeserve.tags.checks import checked_tags
from probeserve.types import Split
from schemas.base import ErrorDetail, Name, Notice, Request, Storable, Text, omitted_if, optional
from schemas.tags import MAX_TAGS
from schemas.texts import Content, Conversation, Offset, TextSpan, plain_span
from schemas.uploads import WhatWasRead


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

MAX_CATEGORIES = 1000
MAX_COUNTS = 100  # in a summary
MAX_KEPT_COLUMNS = 1000

Line = Annotated[int, Field(ge=1, lt=1 << 31)]
_Cell = Annotated[Storable, BeforeValidator(spell, json_schema_input_type=str | float | bool)]
Metadata = Annotated[dict[Name, _Cell], Field(max_length=MAX_KEPT_COLUMNS)]


class Tag(Request):
    """A labelled passage."""

    start: Offset = Field(description="In Unicode code points of the text, or of the message.")
    end: Offset
    label: Label
    message: Offset | None = omitted_if(None, "The index, in a conversation.")
    field: Name | None = omitted_if(None, "Which of the message's strings, if not plain `content`.")


Tags = Annotated[list[Tag], Field(max_length=MAX_TAGS, fail_fast=True)]


def plain_tags(tags: list[Tag] | None) -> list[types.Tag] | None:
    return None if tags is None else [cast(types.Tag, tag.model_dump()) for tag in tags]


def _each_once(listed: list[str]) -> list[str]:
    distinct = list(dict.fromkeys(listed))
    if len(distinct) < len(listed) and set(distinct) <= {"0", "1", "true", "false"}:
        reason = 'list the names that apply, or give an object such as {"spam": true}; a list of '
        raise PydanticCustomError("labels_unnamed", reason + "0s and 1s names no category")
    return distinct


_LISTED: TypeAdapter[list[str]] = TypeAdapter(
    Annotated[list[Label], FailFast(), AfterValidator(_each_once)]
)
_ANSWERED: TypeAdapter[dict[str, bool | None]] = TypeAdapter(dict[Name, bool | None])
_Labels = list[str] | dict[str, bool | None]


def _list_or_object(sent: object) -> _Labels:
    """Not a union, whose errors would name its branches."""
    if isinstance(sent, list | dict) and len(sent) > MAX_CATEGORIES:
        reason = "the limit is {limit} categories; received {count}"
        counts = {"limit": MAX_CATEGORIES, "count": len(sent)}
        raise PydanticCustomError("too_many_labels", reason, counts)
    return (_ANSWERED if isinstance(sent, dict) else _LISTED).validate_python(sent)


def _one_or_several(sent: object) -> str | _Labels:
    if isinstance(sent, list | dict):
        return _list_or_object(sent)
    return _ONE.validate_python(sent)


_ONE: TypeAdapter[str] = TypeAdapter(Label)
_AsSent = list[Label] | dict[str, bool | None]
Labels = Annotated[_Labels, PlainValidator(_list_or_object, json_schema_input_type=_AsSent)]
LabelOrLabels = Annotated[
    str | _Labels, PlainValidator(_one_or_several, json_schema_input_type=Label | _AsSent)
]


def _read_row(sent: dict[str, object], max_messages: float) -> tuple[str, Reading] | None:
    """Which of its fields holds its content, and that content. Pydantic refuses other types."""
    if isinstance(text := sent.get("text"), str):
        return "text", read_content(text)
    if not isinstance(messages := sent.get("messages"), list):
        return None
    try:
        return "messages", read_content(messages, max_messages)
    except InvalidInput as error:
        path = (blamed_on(error, "messages").field or "").split(".")
        problem = PydanticCustomError(error.code, "{why}", {"why": error.reason})
        raise ValidationError.from_exception_data(
            "Row", [{"type": problem, "loc": tuple(path), "input": None}]
        ) from None


class Row(Request):
    __slots__ = ("omissions",)  # no field; a private attribute would slow every upload

    text: Text | None = None
    messages: Conversation | None = optional("Taken in any shape that scoring takes.")
    label: Label | None = None
    labels: Labels | None = omitted_if(
        None,
        "In place of `label`: the categories that apply, or an object of true, false "
        "and null. A category that an object leaves out is unknown, as with null.",
    )
    tags: Tags | None = omitted_if(None, "For tagging. An empty list says that it has none.")
    id: Label | None = optional("Your own name for the row.")
    split: Split | None = None
    group: Label | None = optional("A group never straddles a split.")
    span: TextSpan | None = omitted_if(None)
    line: Line | None = omitted_if(
        None, "Where it starts in its file, from 1. In a sheet or a list, its row or its item."
    )
    metadata: Metadata | None = omitted_if(None, "Your other columns. They come back in results.")

    @model_validator(mode="after")
    def _has_one_content(self) -> Self:
        if (self.text is None) == (self.messages is None):
            raise PydanticCustomError("content_required", "give either text or messages")
        if self.label is not None and self.labels is not None:
            raise PydanticCustomError("labels_conflict", "give either label or labels")
        return self

    @model_validator(mode="wrap")
    @classmethod
    def _in_our_shape(
        cls, sent: object, validate: ModelWrapValidatorHandler[Self], info: ValidationInfo
    ) -> Self:
        """The context is the settings, for what a caller sends."""
        limit = info.context.max_messages if info.context else math.inf
        if not (isinstance(sent, dict) and (found := _read_row(sent, limit))):
            return validate(sent)
        field, reading = found
        row = validate(sent | {field: reading.content})
        if info.context and row.num_kept_chars > (most := info.context.max_text_chars):
            reason = f"its metadata has {row.num_kept_chars} characters; the limit is {most}"
            raise PydanticCustomError("metadata_too_long", reason)
        object.__setattr__(row, "omissions", reading.omissions)
        try:
            if row.span and (span := reading.span_in_ours(plain_span(row.span))):
                check_span(row.content, span)
                row.span = TextSpan.model_validate(span)
        except InvalidInput as error:
            raise PydanticCustomError("span_invalid", "{why}", {"why": error.message}) from None
        try:
            if sent_tags := plain_tags(row.tags):
                row.tags = [Tag.model_construct(**tag) for tag in checked_tags(reading, sent_tags)]
        except InvalidInput as error:
            raise PydanticCustomError(error.code, "{why}", {"why": error.message}) from None
        return row

    @property
    def content(self) -> Content:
        return self.text or self.messages or ""

    @property
    def num_kept_chars(self) -> int:
        return sum(map(len, chain(*self.metadata.items()))) if self.metadata else 0


class RowOmissions:
    """What was left out of a data set's rows."""

    def __init__(self, rows: Iterable[Row] = ()) -> None:
        self._all = Omissions()
        for row in rows:
            self.add(row)

    def add(self, row: Row) -> None:
        if own := getattr(row, "omissions", None):
            self._all.add(own)

    def notices(self) -> list[Notice]:
        return [Notice.model_validate(notice) for notice in self._all.notices()]


class DatasetCreate(Request):
    name: Name | None = None
    rows: list[Row] = Field(min_length=1, fail_fast=True)


class Revision(Request):
    """Rows are named by their place in the data set, from 0."""

    name: Name | None = optional("Default: the parent's.")
    add: list[Row] = Field(default=[], fail_fast=True, description="They go at the end.")
    relabel: dict[Annotated[int, Field(ge=0)], LabelOrLabels | None] = Field(
        default={}, description="A row's `label` or `labels`. Null takes them away."
    )
    retag: dict[Annotated[int, Field(ge=0)], Tags | None] = Field(
        default={}, description="All of a row's `tags`, in its stored text. Null takes them away."
    )
    remove: list[Offset] = Field(default=[], fail_fast=True)


class LabelSummary(BaseModel):
    num_distinct: int
    counts: dict[str, int] = Field(description="The 100 most frequent labels.")
    multi_label: bool = omitted_if(False, "Some rows have `labels`. Counts are then of categories.")
    tagging: bool = omitted_if(False, "Some rows have `tags`. `counts` is then of tags, by label.")
    label_counts: dict[str, int] | None = omitted_if(
        None, "Where rows have both tags and labels: what `counts` would be without the tags."
    )

    def without_tags(self) -> "LabelSummary":
        """Of the rows' own labels. A list that is full is taken to have been cut."""
        if not self.tagging:
            return self
        counts = self.label_counts or {}
        num_distinct = len(counts) + (len(counts) == MAX_COUNTS)
        return LabelSummary(num_distinct=num_distinct, counts=counts, multi_label=self.multi_label)


class Dataset(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    name: str | None
    num_rows: int
    parent: str | None = optional("The data set that this one revises.")
    project: str | None = omitted_if(None, "The one whose labels it holds, with their weights.")
    guards: list[str] | None = omitted_if(None, "It holds copies of texts from their logs.")
    labels: LabelSummary
    read: WhatWasRead | None = optional("For one that came from a file.")
    warnings: list[Notice]
    created_at: datetime


class Preview(BaseModel):
    """What an upload would store."""

    read: WhatWasRead
    columns: list[str] = Field(description="All of them. One without a name is its position.")
    roles: list[str | None] = Field(description="Each column's, as in `read`. Names may repeat.")
    paths: list[str] = Field(description="Values inside the columns, which options can name too.")
    cells: list[list[str]] = Field(description="The first rows as the file has them, cut short.")
    rows: list[Row] = Field(description="The first rows as they would be stored.")
    num_rows: int
    labels: LabelSummary
    warnings: list[Notice]
    error: ErrorDetail | None = Field(
        description="Why the upload would be refused, though the file has columns to show."
    )
    training_error: ErrorDetail | None = Field(
        description="Why a default training job on these rows alone would be refused."
    )
