"""CSV and TSV."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO, Any

from clevercsv import Detector

from probeserve.types import Advice
from schemas.uploads import NONE, UploadOptions
from service.uploads.columns import is_usual, names_text
from service.uploads.table import Record, Table

csv.field_size_limit(2**31 - 1)  # a text's length has its own limit, and its own error

_DELIMITERS = ["\t", ";", ",", "|"]
_NO_DELIMITER = "\x1f"
_NAMED = {"tab": "\t", "space": " ", NONE: _NO_DELIMITER}
_JOINED_NAMES = re.compile(r"\w+([:~^#*@/])\w+(?:\1\w+)*")
_SAMPLE_CHARS = 1 << 14
_TOP_RECORDS = 20


def find_delimiter(text: IO[str], options: UploadOptions) -> str:
    """A header that names the text settles it. Failing that, the library looks for one."""
    if options.delimiter:
        return _NAMED.get(options.delimiter, options.delimiter)
    if options.format == "tsv":
        return "\t"
    for delimiter in _DELIMITERS:
        top = _top(text, delimiter)
        has_columns = sum(len(record.cells) > 1 for record in top) >= min(len(top), 2)
        if has_columns and any(len(r.cells) > 1 and names_text(r.cells, options) for r in top):
            return delimiter
    if unusual := _unusual_delimiter(text, options):
        return unusual
    if any(names_text(first.cells, options) for first in _top(text, _NO_DELIMITER)[:1]):
        return _NO_DELIMITER  # one column, whose texts may hold commas
    text.seek(0)
    lines = text.readlines(_SAMPLE_CHARS)
    sample = "".join(line[:_SAMPLE_CHARS] for line in lines).replace("\0", "")
    dialect = Detector().detect(sample, delimiters=_DELIMITERS) if sample.strip() else None
    return (dialect and dialect.delimiter) or _NO_DELIMITER


def _unusual_delimiter(text: IO[str], options: UploadOptions) -> str | None:
    """Such as the colon of a header `text:label`, if it cuts the next rows alike."""
    text.seek(0)
    if not (found := _JOINED_NAMES.fullmatch(text.readline(_SAMPLE_CHARS).strip())):
        return None
    header, *below = _top(text, found[1])
    is_cut_alike = bool(below) and all(len(record.cells) >= len(header.cells) for record in below)
    return found[1] if is_cut_alike and names_text(header.cells, options) else None


def is_table(text: IO[str], delimiter: str, filename: str, options: UploadOptions) -> bool:
    """Or else it holds a text a line, where commas and quotes are part of the texts."""
    asks_for_columns = options.text_column or options.label_column or options.label_columns
    asks_for_columns = asks_for_columns or options.pair_columns
    if filename.endswith((".csv", ".tsv")) or asks_for_columns or options.header:
        return True
    top = _top(text, delimiter)
    if delimiter == _NO_DELIMITER:
        return options.header is None and any(names_text(r.cells, options) for r in top[:1])
    if not filename.endswith(".txt") or delimiter == "\t":
        return True
    width = Counter(len(record.cells) for record in top).most_common(1)[0][0]
    cells = (cell for r in top if len(r.cells) == width for cell in r.cells)
    return width > 1 and any(is_usual(cell, "text") or is_usual(cell, "label") for cell in cells)


def read_delimited(text: IO[str], delimiter: str, options: UploadOptions) -> Table:
    later_cells = [cell for first in _top(text, delimiter)[:1] for cell in first.cells[1:]]
    padded = bool(later_cells) and all(str(cell).startswith(" ") for cell in later_cells)
    is_one_row_a_line = _is_one_row_a_line(text, delimiter)
    has_quotes = options.quotes
    if has_quotes is None:
        is_often_unquoted = delimiter in ("\t", _NO_DELIMITER)
        has_quotes = not (
            is_often_unquoted and _quotes_are_text(text, delimiter, is_one_row_a_line)
        )
    may_be_unquoted = has_quotes and is_one_row_a_line and not _encloses_cells(text, delimiter)
    quoting = csv.QUOTE_MINIMAL if has_quotes else csv.QUOTE_NONE
    records = _with_sheet_rows(text, delimiter=delimiter, quoting=quoting, skipinitialspace=padded)
    name = next((name for name, own in _NAMED.items() if own == delimiter), delimiter)
    table = Table("tsv" if delimiter == "\t" else "csv", records, delimiter=name, quotes=has_quotes)
    if may_be_unquoted:
        table.advice.append(Advice(option="quotes", value=False))
    return table


def _top(text: IO[str], delimiter: str) -> list[Record]:
    text.seek(0)
    filled = (r for r in _records(text, delimiter=delimiter) if r.num_filled or r.problem)
    return list(islice(filled, _TOP_RECORDS))


def _records(lines: Iterable[str], **dialect: Any) -> Iterator[Record]:
    reader = csv.reader(lines, strict=True, **dialect)
    while True:
        first = reader.line_num + 1
        try:
            yield Record(first, next(reader))
        except StopIteration:
            return
        except csv.Error:
            reason = 'a quote is not closed, or one inside a cell is not doubled ("")'
            yield Record(first, [], reason, num_lines=reader.line_num - first + 1)


def _with_sheet_rows(text: IO[str], **dialect: Any) -> Iterator[Record]:
    """After a cell of several lines, a spreadsheet's row numbers are no longer the lines."""
    text.seek(0)
    has_quotes = any('"' in line for line in text)  # far quicker than parsing
    text.seek(0)
    numbered = enumerate(_records(text, **dialect), 1)
    do_differ = has_quotes and any(record.line != row for row, record in numbered)
    text.seek(0)
    for row, record in enumerate(_records(text, **dialect), 1):
        yield record._replace(sheet_row=row) if do_differ else record


def _is_one_row_a_line(text: IO[str], delimiter: str) -> bool:
    text.seek(0)
    counts = (line.count(delimiter) for line in text if line.strip())
    first = next(counts, 0)
    return first > 0 and all(count == first for count in counts)


def _encloses_cells(text: IO[str], delimiter: str) -> bool:
    """Whether most cells that open with a quote end with one, in a file of one row a line."""
    text.seek(0)
    cells = (cell.strip() for line in text if '"' in line for cell in line.split(delimiter))
    is_closed = Counter(cell[1:].endswith('"') for cell in cells if cell.startswith('"'))
    return is_closed[True] > is_closed[False]


def _quotes_are_text(text: IO[str], delimiter: str, is_one_row_a_line: bool) -> bool:
    """Many TSV files quote nothing. There, a text that opens with a quote would swallow rows."""
    text.seek(0)
    for record in _records(text, delimiter=delimiter):
        spans_lines = any("\n" in str(cell) or "\r" in str(cell) for cell in record.cells)
        if record.problem or (is_one_row_a_line and spans_lines):
            return True
    return False
