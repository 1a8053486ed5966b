"""The flags that several commands share, and the service's advice in terms of flags."""

import shlex
from typing import Annotated, Any, Literal

from typer import BadParameter, Context, Option

from probeserve import types

Url = Annotated[str, Option(envvar="PROBESERVE_URL", help="Where the service is.")]
Key = Annotated[str | None, Option(envvar="PROBESERVE_API_KEY", help="An API key.")]
AsJson = Annotated[bool, Option("--json", help="Print the service's JSON, for scripts.")]
Mask = Annotated[
    bool, Option("--mask", help="Print only the texts, with <LABEL> in each tag's place.")
]
Role = Annotated[list[str] | None, Option(help="Repeatable. The turns to pool.")]
Overflow = Annotated[types.Overflow | None, Option(help="Default: the probe's own.")]
TargetRecall = Annotated[
    float | None, Option(help="For tags: the share of tagged characters to find.")
]
Column = Annotated[str | None, Option(help="A header, or a position counted from 0.")]
ResponseColumn = Annotated[
    str | None, Option(help="The assistant's reply. With the text, it makes a conversation.")
]
LabelColumns = Annotated[
    str | None, Option(help="Comma-separated. Each is a category, with 0 or 1.")
]
LabelSeparator = Annotated[str | None, Option(help="What separates the labels in one cell.")]
TagsColumn = Annotated[str | None, Option(help="Each row's tags. Default: found.")]
TagNames = Annotated[
    str | None, Option(help="What the numbers 0, 1, 2… stand for, as in O,B-PER,I-PER.")
]
TagOffsets = Annotated[
    Literal["code_points", "utf16", "utf8"] | None, Option(help="What the tags' offsets count.")
]
TagEnds = Annotated[
    Literal["exclusive", "inclusive"] | None,
    Option(help="`inclusive` if an end is the tag's last character."),
]
TagText = Annotated[
    Literal["exact", "cleaned"] | None,
    Option(help="`cleaned` if offsets count CRLF as one, and skip a byte-order mark."),
]
TagOverlaps = Annotated[
    Literal["error", "merge"] | None, Option(help="`merge` joins overlapping tags of one label.")
]
Format = Annotated[types.FileFormat | None, Option(help="Default: detected.")]
Encoding = Annotated[str | None, Option(help="Default: detected.")]
Sheet = Annotated[str | None, Option(help="A workbook's sheet, by name or position.")]
Metadata = Annotated[list[str] | None, Option(metavar="KEY=VALUE", help="Repeatable.")]
Since = Annotated[str | None, Option(help="Such as 2026-05-01 or 2026-05-01T09:30, in UTC.")]
Until = Annotated[str | None, Option(help="The first moment left out.")]

_FLAG_BY_OPTION = {
    "specs": "method",
    "layers": "layer",
    "roles": "role",
    "controls": "control",
    "num_seeds": "seeds",
    "labels": "label",
    "test_dataset": "test",
}
_available: set[str] = set()


def note_available(context: Context) -> None:
    """Runs before each command, so that advice names only the flags that the command has."""
    # `jobs` reports on what other commands started, and `train` has the options of any job.
    name = "train" if context.invoked_subcommand == "jobs" else context.invoked_subcommand
    for parameter in context.command.commands[name].params:  # type: ignore[attr-defined]
        _available.update(parameter.opts, parameter.secondary_opts)


def options_in(context: Context, options: type) -> Any:
    """The values of the command's flags that have the names of those options."""
    return {name: context.params[name] for name in options.__annotations__.keys() & context.params}


def as_pairs(written: list[str] | None) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for key, equals, value in (pair.partition("=") for pair in written or ()):
        if not equals or pairs.setdefault(key, value) != value:
            raise BadParameter("write each key of --metadata once, as KEY=VALUE")
    return pairs


def with_flags(notice: Any) -> str:
    """The message of an error or a warning, with the flags that would settle it."""
    ways = []
    for advice in notice.get("advice", []):
        name = _FLAG_BY_OPTION.get(advice["option"], advice["option"]).replace("_", "-")
        value = advice.get("value")
        flag = f"--no-{name}" if value is False else f"--{name}"
        if flag in _available:
            ways.append(f"{flag} {shlex.quote(value)}" if isinstance(value, str) else flag)
    return f"{notice['message']} (try {' or '.join(ways)})" if ways else notice["message"]
