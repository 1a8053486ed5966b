"""Rows as CSV or XLSX, in which no cell is a formula."""

import csv
import io
import json
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell

from probeserve.errors import InvalidInput
from probeserve.types import Advice

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
# Digits after a plus are left to be text, since they are usually a telephone number.
_NUMBER = re.compile(r"(-|\+(?!\d+$))(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)
# What XML cannot hold or would alter, and what Excel would take for its own escape of those.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9a-fA-F]{4}_)")
_MAX_CELL_UNITS = 32_767  # Excel's, in UTF-16
_CUT = " [cut: the CSV has the whole text]"
_MAX_CELLS, _PIECE_BYTES = 2_000_000, 1 << 20


def write_csv(rows: Iterable[Iterable[object]]) -> str:
    written = io.StringIO()
    csv.writer(written).writerows(map(_as_text, row) for row in rows)
    return written.getvalue()


def write_workbook(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[bytes]:
    """Whole, before its first piece is given, so that a refusal comes before the download."""
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Rows")
    sheet.freeze_panes = "A2"
    sheet.append([_as_cell(sheet, name) for name in header])
    file = tempfile.TemporaryFile()  # noqa: SIM115 - it is closed once it has been sent
    try:
        for count, row in enumerate(rows, 1):
            if count * len(header) > _MAX_CELLS:
                reason = f"a workbook is limited to {_MAX_CELLS} cells, or {count - 1} such rows"
                advice = [Advice(option="format", value="csv")]
                raise InvalidInput("too_many_rows", reason, "format", advice)
            sheet.append([_as_cell(sheet, cell) for cell in row])
    finally:
        book.save(file)  # which also removes the sheet's own temporary file

    def pieces() -> Iterator[bytes]:
        with file:
            file.seek(0)
            yield from iter(lambda: file.read(_PIECE_BYTES), b"")

    return pieces()


def _as_cell(sheet: Any, value: object) -> object:
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value
    if not isinstance(text, str):
        return value
    text = _UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
    if len(units := text.encode("utf-16-le")) > 2 * _MAX_CELL_UNITS:
        text = units[: 2 * (_MAX_CELL_UNITS - len(_CUT))].decode("utf-16-le", "ignore") + _CUT
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"
    return cell


def _as_text(cell: object) -> object:
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False)
    runs = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if runs else cell
