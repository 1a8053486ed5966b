"""The flags that say how to read a file. Each has the name of its upload option."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, Literal

from typer import Option

from probeserve.types import FileFormat

Command = Callable[..., None]
Flags = dict[str, tuple[Any, str]]  # each one's type, and its help

_COLUMN = "A header, a position counted from 0, or a path such as answers.0.value."
_DETECTED = "Default: detected."

OF_TEXTS: Flags = {
    "text_column": (str, _COLUMN),
    "response_column": (str, "The assistant's reply. With the text, it makes a conversation."),
    "response_optional": (bool, "Read a row that has no reply as the text alone."),
    "pair_columns": (str, "Such as chosen,rejected. Each gives a row, labelled with its name."),
    "conversations": (bool, "Whether messages printed in a cell are a conversation."),
    "spans": (bool, "Whether to read span_start and span_end."),
    "id_column": (str, "Or `none`."),
    "split_column": (str, "Or `none`."),
    "group_column": (str, "Or `none`."),
    "format": (FileFormat, _DETECTED),
    "header": (bool, _DETECTED),
    "header_line": (int, "Counted from 1."),
    "delimiter": (str, "One character, or tab, space or none."),
    "quotes": (bool, "Whether quotes enclose cells."),
    "encoding": (str, _DETECTED),
    "sheet": (str, "A workbook's sheet, by name or position."),
    "on_invalid": (Literal["error", "skip"], "Whether a bad row stops the upload. Default: error."),
}
OF_LABELS: Flags = {
    "label_column": (str, _COLUMN),
    "label_columns": (str, "Comma-separated. Each is a category, with 0 or 1."),
    "label_separator": (str, "What separates the labels in one cell."),
    "label_threshold": (float, "Numbers from this one up become 1, and the rest 0."),
    "drop_labels": (str, "Comma-separated."),
    "merge_labels": (str, "Comma-separated, each as OLD=NEW."),
    "merge_spellings": (bool, "Whether labels that differ in case or spacing become one."),
    "decimal_mark": (Literal[".", ","], _DETECTED),
}
_OF_ROWS: Flags = {
    "keep_columns": (str, "Comma-separated, or * for all the others. They come back in results."),
    "tags_column": (str, "Each row's tags, or `none`. Default: found."),
    "tag_names": (str, "What the numbers 0, 1, 2… stand for, as in O,B-PER,I-PER."),
    "tag_offsets": (Literal["code_points", "utf16", "utf8"], "What the tags' offsets count."),
    "tag_ends": (Literal["exclusive", "inclusive"], "Whether an end is a tag's last character."),
    "tag_text": (Literal["exact", "cleaned"], "`cleaned` counts CRLF as one, and skips a BOM."),
    "tag_overlaps": (Literal["error", "merge"], "`merge` joins overlapping tags of one label."),
}
ALL = OF_TEXTS | OF_LABELS | _OF_ROWS


def with_file_flags(flags: Flags) -> Callable[[Command], Command]:
    """Adds those that the command does not declare itself. It reads them with `options_in`."""

    def decorate(command: Command) -> Command:
        own = inspect.signature(command).parameters

        @wraps(command)
        def without_them(**arguments: object) -> None:
            command(**{name: value for name, value in arguments.items() if name in own})

        added = [_parameter(name, *flag) for name, flag in flags.items() if name not in own]
        every = [*own.values(), *added]
        without_them.__signature__ = inspect.Signature(every)  # type: ignore[attr-defined]
        without_them.__annotations__ = {one.name: one.annotation for one in every}
        return without_them

    return decorate


def _parameter(name: str, kind: Any, help: str) -> inspect.Parameter:
    annotation = Annotated[kind | None, Option(help=help, rich_help_panel="Reading a file")]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
