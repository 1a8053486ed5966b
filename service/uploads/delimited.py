"""CSV and TSV."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO, Any

from clevercsv import Detector

from schemas.uploads import UploadOptions
from service.uploads.columns import is_usual, names_text
from service.uploads.table import Record, Table

csv.field_size_limit(2**31 - 1)  # a text's length has its own limit, and its own error

_DELIMITERS = ["\t", ";", ",", "|"]
_NO_DELIMITER = "\x1f"
_SAMPLE_CHARS = 1 << 14
_TOP_RECORDS = 20


def find_delimiter(text: IO[str], options: UploadOptions) -> str:
    """A header that names the text settles it. Failing that, the library looks for one."""
    if options.format == "tsv":
        return "\t"
    for delimiter in _DELIMITERS:
        top = _top(text, delimiter)
        has_columns = sum(len(record.cells) > 1 for record in top) >= min(len(top), 2)
        if has_columns and any(len(r.cells) > 1 and names_text(r.cells, options) for r in top):
            return delimiter
    if any(names_text(first.cells, options) for first in _top(text, _NO_DELIMITER)[:1]):
        return _NO_DELIMITER  # one column, whose texts may hold commas
    text.seek(0)
    lines = text.readlines(_SAMPLE_CHARS)
    sample = "".join(line[:_SAMPLE_CHARS] for line in lines).replace("\0", "")
    dialect = Detector().detect(sample, delimiters=_DELIMITERS) if sample.strip() else None
    return (dialect and dialect.delimiter) or _NO_DELIMITER


def is_table(text: IO[str], delimiter: str, filename: str, options: UploadOptions) -> bool:
    """Or else it holds a text a line, where commas and quotes are part of the texts."""
    asks_for_columns = options.text_column or options.label_column or options.label_columns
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


def read_delimited(text: IO[str], delimiter: str) -> Table:
    later_cells = [cell for first in _top(text, delimiter)[:1] for cell in first.cells[1:]]
    padded = bool(later_cells) and all(str(cell).startswith(" ") for cell in later_cells)
    is_unquoted = delimiter in ("\t", _NO_DELIMITER) and _quotes_are_text(text, delimiter)
    quoting = csv.QUOTE_NONE if is_unquoted else csv.QUOTE_MINIMAL
    text.seek(0)
    records = _records(text, delimiter=delimiter, quoting=quoting, skipinitialspace=padded)
    return Table("tsv" if delimiter == "\t" else "csv", records)


def _top(text: IO[str], delimiter: str) -> list[Record]:
    text.seek(0)
    filled = (r for r in _records(text, delimiter=delimiter) if r.num_filled or r.problem)
    return list(islice(filled, _TOP_RECORDS))


def _records(lines: Iterable[str], **dialect: Any) -> Iterator[Record]:
    reader = csv.reader(lines, strict=True, **dialect)
    while True:
        first = reader.line_num + 1
        try:
            yield Record(f"line {first}", next(reader))
        except StopIteration:
            return
        except csv.Error:
            last = reader.line_num
            place = f"lines {first} to {last}" if last > first else f"line {first}"
            reason = 'a quote is not closed, or one inside a cell is not doubled ("")'
            yield Record(place, [], reason)


def _quotes_are_text(text: IO[str], delimiter: str) -> bool:
    """Many TSV files quote nothing. There, a text that opens with a quote would swallow rows."""
    text.seek(0)
    tabs = Counter(line.count(delimiter) for line in text if line.strip())
    is_one_row_a_line = len(tabs) == 1 and 0 not in tabs
    text.seek(0)
    for record in _records(text, delimiter=delimiter):
        spans_lines = any("\n" in str(cell) or "\r" in str(cell) for cell in record.cells)
        if record.problem or (is_one_row_a_line and spans_lines):
            return True
    return False
