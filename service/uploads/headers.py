"""Finding the header among a sheet's first rows, under any title, if there is one at all."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from probeserve.errors import InvalidInput, listed
from probeserve.labels import as_number
from probeserve.types import Advice
from schemas.base import notice
from schemas.uploads import NONE, UploadOptions
from service.uploads.columns import is_usual, named_columns, names_text, position_of, simplify
from service.uploads.table import Record, Table, filled, is_blank, is_prose

_SAMPLE_RECORDS = 1000
_MAX_TITLE_ROWS = 20
_MAX_COMPARED = 100
_NO_HEADER = Advice(option="header", value=False)
_OTHER_LINE = Advice(option="header_line")


def find_header(table: Table, options: UploadOptions) -> Table:
    if table.header is not None:
        return table
    records = (record for record in table.records if record.num_filled or record.problem)
    if options.header_line:
        first = next((record for record in records if record.line >= options.header_line), None)
        if not first or first.line != options.header_line or first.problem:
            reason = f"no row starts on line {options.header_line}"
            raise InvalidInput("header_missing", reason, advice=[_OTHER_LINE]).at("header_line")
        below = list(islice(records, _SAMPLE_RECORDS))
        return _with_header(table, first, below, records)
    top = list(islice(records, _SAMPLE_RECORDS))
    if not top:
        return table

    usual_width = Counter(record.num_filled for record in top).most_common(1)[0][0]
    titles = top[:_MAX_TITLE_ROWS]
    wide = [at for at, record in enumerate(titles) if _width(record) >= min(usual_width, 2)]
    by_position = position_of(options.text_column) is not None
    named = [at for at in wide if not by_position and names_text(top[at].cells, options)]
    at = next(iter(named or wide), 0)
    first, below = top[at], top[at + 1 :]
    has_header = options.header
    if has_header is None:
        has_header = not by_position or _stands_out(first, below, options)
    if not has_header:
        unnamed = [""] * max(len(record.cells) for record in top)
        return replace(table, records=chain(top, records), header=unnamed)

    if at:
        message = f"the header is on {first.place}, and what is above it was not read"
        table.notices.append(notice("rows_above_header", message, _OTHER_LINE))
    table = _with_header(table, first, below, records)
    header = table.header or []
    may_be_a_row = (by_position or len(header) == 1) and not names_text(header, options)
    taken = f"{first.place}, with {listed(filter(None, header))}, was taken as the header"
    if below and _is_a_title(header, below, usual_width):
        advice = Advice(option="header_line", value=str(below[0].line))
        table.notices.append(notice("header_guessed", f"{taken}, but it may be a title", advice))
    elif options.header is None and (may_be_a_row or _reads_like_a_row(header, below)):
        table.notices.append(notice("header_guessed", f"{taken}, but it may be data", _NO_HEADER))
    return table


def _width(record: Record) -> int:
    """With the unnamed column of an index, as pandas writes it."""
    has_index = len(record.cells) == 2 and is_blank(record.cells[0])
    return record.num_filled + has_index


def _with_header(table: Table, first: Record, below: list[Record], rest: Iterator[Record]) -> Table:
    header = ["" if is_blank(cell) else str(cell).strip() for cell in first.cells]
    if below and all(len(r.cells) == len(header) + 1 and str(r.cells[0]).isdigit() for r in below):
        header.insert(0, "")  # R writes no name for its row numbers
    return replace(table, records=chain(below, rest), header=header, header_line=first.line)


def _is_a_title(header: list[str], below: list[Record], usual_width: int) -> bool:
    """Names could stand on the next line, and it is wider, or unlike the rows under it."""
    following, *rest = below
    if any(is_prose(cell) or _is_number(cell) for cell in following.cells):
        return False
    width = max((at + 1 for at, name in enumerate(header) if name), default=0)
    has_usual_names = any(is_usual(name, role) for name in header for role in ("text", "label"))
    is_unlike = not has_usual_names and _names_a_column(following.cells, rest)
    return width < usual_width <= following.num_filled or is_unlike


def _names_a_column(cells: Sequence[object], below: list[Record]) -> bool:
    """Whether a word among them stands over numbers, or over a few other values."""
    for at, cell in enumerate(cells[:_MAX_COMPARED]):
        column = [str(one).strip() for one in filled(below, at)]
        if is_blank(cell) or _is_number(cell) or len(column) < 10 or str(cell).strip() in column:
            continue
        if 5 * len(set(column)) <= len(column) or all(map(_is_number, column)):
            return True
    return False


def _reads_like_a_row(header: list[str], below: list[Record]) -> bool:
    """By a sentence or a number among its names, or by a name that its own column repeats."""
    if any(is_usual(name, "text") for name in header):
        return False
    if any(name and name in filled(below, at) for at, name in enumerate(header)):
        return True
    is_numbering = all(name in ("", str(at), str(at - 1)) for at, name in enumerate(header))
    has_number = any(map(_is_number, header)) and not is_numbering
    has_text = any(map(is_prose, header)) and not _names_a_column(header, below)  # as forms ask
    return (has_number or has_text) and not any(is_usual(name, "label") for name in header)


def _is_number(cell: object) -> bool:
    return as_number(str(cell).replace(",", ".")) is not None


def _stands_out(first: Record, rest: list[Record], options: UploadOptions) -> bool:
    """With columns given by position: whether the first row names them, or is a row like any."""

    def cell(record: Record, option: str | None) -> str:
        at = position_of(option)
        return str(record.cells[at]) if at is not None and at < len(record.cells) else ""

    is_numbering = all(str(value) == str(at) for at, value in enumerate(first.cells))
    if is_numbering or is_usual(cell(first, options.text_column), "text"):
        return True
    if any(position_of(given) is None and given != NONE for given in named_columns(options)):
        return True
    label = cell(first, options.label_column)
    others = {simplify(cell(r, options.label_column)) for r in rest}
    if not label or _is_number(label) or simplify(label) in others:
        return False
    numbers_below = all(_is_number(cell(r, options.label_column)) for r in rest)
    return is_usual(label, "label") or numbers_below or len(others) < len(rest) / 5
