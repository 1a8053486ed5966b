"""XLSX, read a row at a time."""

import zipfile
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import IO, Any

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from probeserve.errors import InvalidInput, listed, quote
from probeserve.types import Advice
from schemas.base import notice
from schemas.uploads import UploadOptions
from service.uploads.archives import ARCHIVE_ERRORS
from service.uploads.columns import names_text
from service.uploads.table import Record, Table, check_unpacked, refusing

_MAX_SHEET_ROWS = 1 << 20  # the format's own
_MAX_ADVISED = 5
_SET_SHEET = Advice(option="sheet")
_ERRORS = (*ARCHIVE_ERRORS, LookupError, TypeError, SyntaxError)
_reading = partial(refusing, _ERRORS, "this XLSX workbook is damaged or incomplete")


def read_workbook(file: IO[bytes], options: UploadOptions, limit_mb: int) -> Table:
    with _reading():
        check_unpacked(sum(entry.file_size for entry in zipfile.ZipFile(file).infolist()), limit_mb)
        sheets = load_workbook(file, read_only=True, data_only=True).worksheets
    tops = {sheet: _top(sheet) for sheet in sheets} if options.sheet is None else {}
    sheet = _choose(sheets, tops, options)
    table = Table("xlsx", _records(sheet), sheet=sheet.title)
    if unread := [other.title for other, top in tops.items() if top and other is not sheet]:
        message = f"the sheet {quote(sheet.title)} was read, and not {listed(unread)}"
        table.notices.append(notice("sheets_ignored", message, _SET_SHEET))
    return table


def _top(sheet: Any) -> list[Record]:
    return [record for record in islice(_records(sheet), 50) if record.num_filled]


def _choose(sheets: list[Any], tops: dict[Any, list[Record]], options: UploadOptions) -> Any:
    if options.sheet is not None:
        by_position = {str(at): sheet for at, sheet in enumerate(sheets)}
        by_name = {sheet.title.strip().casefold(): sheet for sheet in sheets}
        if found := (by_position | by_name).get(options.sheet.strip().casefold()):
            return found
        reason = f"there is no sheet {quote(options.sheet)}"
    else:
        filled = [sheet for sheet, top in tops.items() if top and sheet.sheet_state == "visible"]
        named = [s for s in filled if any(names_text(r.cells, options) for r in tops[s])]
        tables = [sheet for sheet in filled if len(tops[sheet]) > 1]  # and not a lone note
        if len(candidates := named or tables or filled or sheets[:1]) == 1:
            return candidates[0]
        reason = "several sheets hold rows"
    advice = [Advice(option="sheet", value=sheet.title) for sheet in sheets if _top(sheet)]
    advice = advice if len(advice) <= _MAX_ADVISED else [_SET_SHEET]
    reason += f". The sheets are {listed(sheet.title for sheet in sheets)}"
    raise InvalidInput("sheet_required", reason, "sheet", advice)


def _records(sheet: Any) -> Iterator[Record]:
    sheet.reset_dimensions()  # some writers state a wrong size, and rows past it would be lost
    with _reading():
        for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
            if number > _MAX_SHEET_ROWS:  # every row up to the one named is made
                raise ValueError
            cells = [unescape(cell) if isinstance(cell, str) else cell for cell in row]
            yield Record(number, cells, unit="row")
