"""How to read an uploaded file."""

from typing import Annotated, Literal

from pydantic import Field

from schemas.base import Name, Request

Column = Annotated[Name | None, Field(description="A header, or a position counted from 0.")]


class UploadOptions(Request):
    name: Name | None = Field(default=None, description="Default: the file's name.")
    text_column: Column = None
    label_column: Column = None
    id_column: Column = None
    split_column: Column = None
    group_column: Column = None
    labelled: bool = Field(default=True, description="False reads no labels, for texts to score.")
    header: bool | None = Field(
        default=None, description="Whether there is one. Default: detected."
    )
    encoding: Name | None = Field(
        default=None, description="Default: UTF-8, UTF-16 or Windows-1252."
    )
    sheet: Name | None = Field(default=None, description="A name, or a position counted from 0.")
    on_invalid: Literal["error", "skip"] = "error"
