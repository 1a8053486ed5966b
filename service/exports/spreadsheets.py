"""Rows as CSV, in which no cell is a formula."""

import csv
import io
import json
import re
from collections.abc import Iterable

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
# Digits after a plus are left to be text, since they are usually a telephone number.
_NUMBER = re.compile(r"(-|\+(?!\d+$))(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)


def write_csv(rows: Iterable[Iterable[object]]) -> str:
    written = io.StringIO()
    csv.writer(written).writerows(map(_as_text, row) for row in rows)
    return written.getvalue()


def _as_text(cell: object) -> object:
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False)
    runs = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if runs else cell
