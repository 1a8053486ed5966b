"""Finding the header among a sheet's first rows, under any title, if there is one at all."""

from collections import Counter
from dataclasses import replace
from itertools import chain, islice

from probeserve.errors import quote
from probeserve.labels import as_number
from probeserve.types import Advice
from schemas.base import notice
from schemas.uploads import UploadOptions
from service.uploads.columns import is_usual, label_columns_of, names_text, position_of, simplify
from service.uploads.table import Record, Table, is_blank, is_prose

_SAMPLE_RECORDS = 1000
_MAX_TITLE_ROWS = 20
_NO_HEADER = Advice(option="header", value=False)


def find_header(table: Table, options: UploadOptions) -> Table:
    if table.header is not None:
        return table
    records = (record for record in table.records if record.num_filled or record.problem)
    top = list(islice(records, _SAMPLE_RECORDS))
    if not top:
        return table

    usual_width = Counter(record.num_filled for record in top).most_common(1)[0][0]
    titles = top[:_MAX_TITLE_ROWS]
    wide = [at for at, record in enumerate(titles) if record.num_filled >= min(usual_width, 2)]
    by_position = position_of(options.text_column) is not None
    named = [at for at in wide if not by_position and names_text(top[at].cells, options)]
    at = next(iter(named or wide), 0)
    has_header = options.header
    if has_header is None:
        has_header = not by_position or _stands_out(top[at], top[at + 1 :], options)
    if not has_header:
        unnamed = [""] * max(len(record.cells) for record in top)
        return replace(table, records=chain(top, records), header=unnamed)

    header = ["" if is_blank(cell) else str(cell).strip() for cell in top[at].cells]
    below = top[at + 1 :]
    if below and all(len(r.cells) == len(header) + 1 and str(r.cells[0]).isdigit() for r in below):
        header.insert(0, "")  # R writes no name for its row numbers
    if at:
        message = f"the header is on {top[at].place}; the {at} rows above it were not read"
        table.notices.append(notice("rows_above_header", message))
    may_be_a_row = (by_position or len(header) == 1) and not names_text(header, options)
    if options.header is None and (may_be_a_row or _reads_like_a_row(header)):
        message = f"{top[at].place} was taken as the header, but it may be data: {quote(header)}"
        table.notices.append(notice("header_guessed", message, _NO_HEADER))
    return replace(table, records=chain(below, records), header=header)


def _reads_like_a_row(header: list[str]) -> bool:
    has_usual_name = any(is_usual(name, role) for name in header for role in ("text", "label"))
    return any(map(is_prose, header)) and not has_usual_name


def _stands_out(first: Record, rest: list[Record], options: UploadOptions) -> bool:
    """With columns given by position: whether the first row names them, or is a row like any."""

    def cell(record: Record, option: str | None) -> str:
        at = position_of(option)
        return str(record.cells[at]) if at is not None and at < len(record.cells) else ""

    is_numbering = all(str(value) == str(at) for at, value in enumerate(first.cells))
    if is_numbering or is_usual(cell(first, options.text_column), "text"):
        return True
    others_given = [options.label_column, options.response_column, *label_columns_of(options)]
    if any(option and position_of(option) is None for option in others_given):
        return True
    label = cell(first, options.label_column)
    others = {simplify(cell(r, options.label_column)) for r in rest}
    if not label or as_number(label) is not None or simplify(label) in others:
        return False
    numbers_below = all(as_number(cell(r, options.label_column)) is not None for r in rest)
    return is_usual(label, "label") or numbers_below or len(others) < len(rest) / 5
