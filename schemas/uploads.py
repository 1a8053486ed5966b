"""How to read an uploaded file, and how it was read."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, field_validator, model_validator
from pydantic_core import PydanticCustomError

from probeserve.types import FileFormat, HeadName
from schemas.base import Name, Request, Text, omitted_if, optional

NONE = "none"  # in place of a column or a delimiter
_A_COLUMN = "A header, a position counted from 0, or a path such as `answers.0.value`."

Column = Annotated[Name | None, Field(description=_A_COLUMN)]
ColumnOrNone = Annotated[Name | None, Field(description=f"{_A_COLUMN} `none` reads none.")]
DecimalMark = Literal[".", ","]
TagOffsets = Literal["code_points", "utf16", "utf8"]
TagEnds = Literal["exclusive", "inclusive"]
TagText = Literal["exact", "cleaned"]

_AS_QUOTED = "Default: what the tags' quoted text shows, or else"
_SPELLED = {"\t": "tab", "\\t": "tab", " ": "space"}
_CONFLICTS = {
    "label_columns": ("label_column", "label_separator"),
    "pair_columns": ("label_column", "label_columns", "label_separator", "response_column"),
}


class UploadOptions(Request):
    name: Name | None = optional("Default: the file's name.")
    text_column: Column = None
    response_column: Name | None = optional(
        "The assistant's reply. With the text, it makes a conversation."
    )
    response_optional: bool = Field(
        default=False, description="A row with no reply is read as the text alone."
    )
    pair_columns: Text | None = optional(
        "Two columns, as in `chosen,rejected`. Each gives a row that is labelled with the column's "
        "name, and both rows are in one group. With a text column, they are its replies."
    )
    label_column: Column = None
    label_columns: Text | None = optional(
        "Comma-separated. Each is a category, with 1, 0 or a blank for unknown."
    )
    label_separator: Name | None = optional("What stands between the categories in one cell.")
    label_threshold: float | None = optional(
        "A label that is a number, such as a share of votes, becomes 1 from here up, and else 0."
    )
    drop_labels: Text | None = optional(
        "Comma-separated. Rows of these classes are left out, as are such categories and tags. "
        "In a category column, a cell that holds one is unknown."
    )
    merge_labels: Text | None = optional(
        "Comma-separated, each as `OLD=NEW`. With no OLD, it fills blank cells."
    )
    merge_spellings: bool = Field(
        default=True, description="Labels that differ only in case or spacing become one."
    )
    decimal_mark: DecimalMark | None = optional("Of labels that are numbers. Default: detected.")
    labels_optional: bool = Field(
        default=False,
        description="For texts to score. A blank label is no error, and unless you name a column, "
        "one is read only if it is called `label` or `labels`, or holds the `expected_labels`.",
    )
    expected_labels: Text | None = optional("Comma-separated: a probe's, for `labels_optional`.")
    tags_column: Name | None = optional(
        "Each row's tags, by offsets or one for each token. Default: found, unless the file has "
        "labels. One that is named is read even if `labelled` is false. `none` reads none."
    )
    tag_names: Text | None = optional(
        "Comma-separated. What the numbers 0, 1, 2 and so on stand for, as in `O,B-PER,I-PER`."
    )
    tag_offsets: TagOffsets | None = optional(f"What offsets count. {_AS_QUOTED} code points.")
    tag_ends: TagEnds | None = optional(
        f"`inclusive` if an end is the tag's last character. {_AS_QUOTED} `exclusive`."
    )
    tag_text: TagText | None = optional(
        "`cleaned` if offsets count CRLF as one character, and skip a byte-order mark that opens "
        f"a text. {_AS_QUOTED} `exact`."
    )
    tag_overlaps: Literal["error", "merge"] | None = optional(
        "`merge` joins overlapping tags that have the same label. Default: `error`."
    )
    id_column: ColumnOrNone = None
    split_column: ColumnOrNone = None
    group_column: ColumnOrNone = None
    keep_columns: Text | None = optional(
        "Comma-separated, or `*` for all the others. They become each row's `metadata`."
    )
    spans: bool = Field(default=True, description="Whether to read `span_start` and `span_end`.")
    conversations: bool = Field(
        default=True, description="Whether messages that are printed in a cell are a conversation."
    )
    labelled: bool = Field(default=True, description="False reads no labels, for texts to score.")
    format: FileFormat | None = optional("Default: detected.")
    header: bool | None = optional("Whether there is one. Default: detected.")
    header_line: Annotated[int | None, Field(ge=1)] = optional(
        "The header's line, or its row in a sheet, counted from 1. What is above it is not read."
    )
    delimiter: Name | None = optional("One character, `tab`, `space` or `none`. Default: detected.")
    quotes: bool | None = optional("False if quotes are part of the texts. Default: detected.")
    encoding: Name | None = optional("Default: detected.")
    sheet: Name | None = optional("A name, or a position counted from 0.")
    on_invalid: Literal["error", "skip"] = "error"
    dry_run: bool = Field(default=False, description="Show what would be read, and store nothing.")
    task: HeadName | None = optional(
        "What the rows are for. Only warnings and `training_error` depend on it."
    )

    @field_validator("delimiter")
    @classmethod
    def _is_one_character(cls, sent: str | None) -> str | None:
        if sent is None or (sent := _SPELLED.get(sent, sent)) in (NONE, *_SPELLED.values()):
            return sent
        if len(sent) > 1 or sent in '"\r\n':
            reason = "give one character other than a quote, or tab, space or none"
            raise PydanticCustomError("delimiter_invalid", reason)
        return sent

    @model_validator(mode="after")
    def _has_no_conflict(self) -> Self:
        clashes = [
            (option, other)
            for option, others in _CONFLICTS.items()
            for other in others
            if getattr(self, option) and getattr(self, other)
        ]
        if self.pair_columns and self.tags_column not in (None, NONE):
            clashes.append(("pair_columns", "tags_column"))
        if self.header_line and self.header is False:
            clashes.append(("header_line", "header=false"))
        if clashes:
            reason = "{} cannot be combined with {}".format(*clashes[0])
            raise PydanticCustomError("options_conflict", reason)
        return self


class TagCounting(BaseModel):
    """How the file counted its offsets. Stored tags count code points, with exclusive ends."""

    tag_offsets: TagOffsets
    tag_ends: TagEnds
    tag_text: TagText
    num_checked: int = Field(description="The tags whose offsets matched a quoted text.")
    num_converted: int = Field(description="The tags whose stored offsets differ from the file's.")


class WhatWasRead(BaseModel):
    format: FileFormat
    compression: str | None = omitted_if(None)
    encoding: str | None = Field(description="Null for XLSX, Parquet and Arrow.")
    sheet: str | None = omitted_if(None)
    delimiter: str | None = omitted_if(None, "Of CSV and TSV, as the option takes it.")
    quotes: bool | None = omitted_if(None, "Of CSV and TSV: whether quotes enclose cells.")
    header_line: int | None = omitted_if(None, "Of a table that has a header.")
    decimal_mark: DecimalMark | None = omitted_if(None, "If it changed how labels were read.")
    columns: dict[str, str | list[str] | None] = Field(
        description="The column of each role: `text`, `label`, and those of `labels`, `response`, "
        "`pair`, `tags`, `tokens`, `id`, `split`, `group`, `span` and `metadata` that were found. "
        "One without a name is its position."
    )
    offsets: TagCounting | None = omitted_if(None, "If tags were given by their offsets.")
    ignored_columns: list[str]
