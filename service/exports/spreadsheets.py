"""A scoring job's rows as CSV, in which no cell is a formula."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
_NUMBER = re.compile(r"-\d+(\.\d+)?")
_VERDICTS = ("label", "flagged", "review", "value")
_PLACE = ("message", "field", "start", "end")


def as_csv(read_lines: Callable[[], Iterator[list[str]]]) -> Iterator[str]:
    rows = map(json.loads, chain.from_iterable(read_lines()))
    first_scored: dict[str, Any] = next((row for row in rows if "predictions" in row), {})
    columns = ["index", "id", *_scores(first_scored), "num_tokens", "truncated", "error"]
    yield _write([columns])
    for chunk in read_lines():
        flat = (
            row | _scores(row) | {"error": row.get("error", {}).get("message")}
            for row in map(json.loads, chunk)
        )
        yield _write([row.get(column) for column in columns] for row in flat)


def _scores(row: dict[str, Any]) -> dict[str, object]:
    cells: dict[str, object] = {}
    for name, found in row.get("predictions", {}).items():
        cells |= {f"{name}:{key}": found[key] for key in _VERDICTS if key in found}
        cells |= {f"{name}:p({label})": p for label, p in found.get("probabilities", {}).items()}
        if peak := found.get("peak"):
            cells |= {f"{name}:peak_{key}": peak.get(key) for key in _PLACE}
    return cells


def _write(rows: Iterable[Iterable[object]]) -> str:
    written = io.StringIO()
    csv.writer(written).writerows(map(_as_text, row) for row in rows)
    return written.getvalue()


def _as_text(cell: object) -> object:
    runs = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if runs else cell
