"""Tables and shaded text for a terminal. A user's text is never markup or an escape sequence."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from probeserve.figures import format_metric
from service.cli.flags import with_flags

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_FOR, _AGAINST = (110, 220, 140), (255, 140, 130)


def printable(text: str) -> str:
    """Keeps the length, so offsets still hold."""
    return _CONTROL.sub(" ", text)


def print_json(value: object) -> None:
    print(json.dumps(value))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for name in header:
        table.add_column(Text(name), overflow="fold", no_wrap=name == "id")
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    out.print(table)


def say(line: str, style: str | None = None, console: Console = out) -> None:
    console.print(printable(line), style=style, soft_wrap=True)


def print_warnings(warnings: Iterable[Any]) -> None:
    for warning in warnings:
        say(f"warning: {with_flags(warning)} [{warning['code']}]", "yellow", err)


def figure(evaluation: Any, name: str, interval: bool = False) -> str:
    if not evaluation or not (metric := evaluation["metrics"].get(name)):
        return "-"
    return with_interval(name, metric) if interval else format_metric(name, metric["value"])


def with_interval(name: str, metric: Any) -> str:
    numbers = metric["value"], *metric["interval"]
    return "{} ({}–{})".format(*(format_metric(name, number) for number in numbers))


def minute_of(time: str | None) -> str:
    return time[:16].replace("T", " ") if time else "-"


def layers_of(probe: Any) -> str:
    return " ".join(map(str, sorted(probe["layers"])))


def place_of(passage: Any) -> str:
    message = None if passage.get("message") is None else f"message {passage['message']}"
    characters = "characters {start}–{end}".format(**passage)
    return ", ".join(filter(None, [message, passage.get("field"), characters]))


def shaded(text: str, spans: Sequence[Any], largest: float) -> Text:
    """Green raises the predicted class, and red lowers it."""
    shown = Text(printable(text))
    for span in spans:
        if (share := abs(span["contribution"]) / largest) > 0.1:
            hue = _FOR if span["contribution"] > 0 else _AGAINST
            red, green, blue = (round(255 - share * (255 - part)) for part in hue)
            shown.stylize(f"black on rgb({red},{green},{blue})", span["start"], span["end"])
    return shown


def percent(share: float) -> str:
    return f"{100 * share:.3g}%"
