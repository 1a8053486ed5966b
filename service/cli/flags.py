"""The flags that several commands share, and the service's advice in terms of flags."""

import shlex
from pathlib import Path
from typing import Annotated, Any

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
Bom = Annotated[bool, Option("--bom", help="Mark a saved CSV as UTF-8, for Excel.")]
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


def format_of(output: Path) -> Any:
    return {".jsonl": "jsonl", ".xlsx": "xlsx"}.get(output.suffix.lower(), "csv")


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
