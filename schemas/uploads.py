"""How to read an uploaded file, and how it was read."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator
from pydantic_core import PydanticCustomError

from probeserve.types import FileFormat
from schemas.base import Name, Request, Text, omitted_if, optional

Column = Annotated[Name | None, Field(description="A header, or a position counted from 0.")]
TagOffsets = Literal["code_points", "utf16", "utf8"]
TagEnds = Literal["exclusive", "inclusive"]
TagText = Literal["exact", "cleaned"]

_AS_QUOTED = "Default: what the tags' quoted text shows, or else"


class UploadOptions(Request):
    name: Name | None = optional("Default: the file's name.")
    text_column: Column = None
    response_column: Name | None = optional(
        "The assistant's reply. With the text, it makes a conversation."
    )
    label_column: Column = None
    label_columns: Text | None = optional(
        "Comma-separated. Each is a category, with 1, 0 or a blank for unknown."
    )
    label_separator: Name | None = optional("What stands between the categories in one cell.")
    tags_column: Name | None = optional(
        "Each row's tags, by offsets or one for each token. Default: found, unless the file has "
        "labels. One that is named is read even if `labelled` is false."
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
    id_column: Column = None
    split_column: Column = None
    group_column: Column = None
    labelled: bool = Field(default=True, description="False reads no labels, for texts to score.")
    format: FileFormat | None = optional("Default: detected.")
    header: bool | None = optional("Whether there is one. Default: detected.")
    encoding: Name | None = optional("Default: detected.")
    sheet: Name | None = optional("A name, or a position counted from 0.")
    on_invalid: Literal["error", "skip"] = "error"
    dry_run: bool = Field(default=False, description="Show what would be read, and store nothing.")

    @model_validator(mode="after")
    def _has_one_source_of_labels(self) -> Self:
        if self.label_columns and (self.label_column or self.label_separator):
            reason = "category columns cannot be combined with a label column or a separator"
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
    encoding: str | None = Field(description="Null for XLSX and Parquet.")
    sheet: str | None = omitted_if(None)
    columns: dict[str, str | list[str] | None] = Field(
        description="The column of each role: `text`, `label`, and those of `labels`, `response`, "
        "`tags`, `tokens`, `id`, `split`, `group` and `span` that were found. One without a name "
        "is its position."
    )
    offsets: TagCounting | None = omitted_if(None, "If tags were given by their offsets.")
    ignored_columns: list[str]
