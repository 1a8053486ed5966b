"""CSV and TSV."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO, Any

from schemas.uploads import UploadOptions
from service.uploads.columns import names_text
from service.uploads.table import Record, Table

csv.field_size_limit(2**31 - 1)  # a text's length has its own limit, and its own error

_NO_DELIMITER = "\x1f"
_SAMPLE_RECORDS = 200


def read_delimited(text: IO[str], options: UploadOptions) -> Table:
    def sample(delimiter: str) -> list[Record]:
        text.seek(0)
        filled = (r for r in _records(text, delimiter=delimiter) if r.num_filled or r.problem)
        return list(islice(filled, _SAMPLE_RECORDS))

    def fitness(delimiter: str) -> tuple[bool, bool, float]:
        """Whether it gives a header that we know, or else columns at all; then how evenly."""
        records = sample(delimiter)
        widths = Counter(len(record.cells) for record in records if not record.problem)
        width, count = max(widths.items(), key=lambda entry: entry[::-1], default=(0, 0))
        evenness = count / max(len(records), 1)
        headers = [r for r in records[:20] if names_text(r.cells, options)]
        named = any(len(r.cells) > 1 for r in headers) and width > 1
        if delimiter == _NO_DELIMITER:  # one column, whose texts may hold commas
            return bool(headers) and headers[0] is records[0], False, 1
        return named, width > 1 and evenness > 0.5, evenness

    delimiter = max(["\t", ";", ",", "|", _NO_DELIMITER], key=fitness)
    first = sample(delimiter)[:1]
    padded = any(
        all(str(cell).startswith(" ") for cell in r.cells[1:]) for r in first if len(r.cells) > 1
    )
    is_unquoted = delimiter in "\t\x1f" and _quotes_are_text(text, delimiter)
    quoting = csv.QUOTE_NONE if is_unquoted else csv.QUOTE_MINIMAL
    text.seek(0)
    return Table(_records(text, delimiter=delimiter, quoting=quoting, skipinitialspace=padded))


def _records(lines: Iterable[str], **dialect: Any) -> Iterator[Record]:
    reader = csv.reader(lines, strict=True, **dialect)
    while True:
        first, cells, problem = reader.line_num + 1, [], None
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            problem = 'a quote is not closed, or one inside a cell is not doubled ("")'
        spans = problem and reader.line_num > first
        place = f"lines {first} to {reader.line_num}" if spans else f"line {first}"
        yield Record(place, cells, problem)


def _quotes_are_text(text: IO[str], delimiter: str) -> bool:
    """Many TSV files quote nothing. There, a text that opens with a quote would swallow rows."""
    text.seek(0)
    tabs = Counter(line.count(delimiter) for line in text if line.strip())
    usual = tabs.most_common(1)[0][0] if tabs else 0
    text.seek(0)
    for record in _records(text, delimiter=delimiter):
        swallowed = (
            str(cell) for cell in record.cells if usual and ("\n" in str(cell) or "\r" in str(cell))
        )
        if record.problem or (len(tabs) == 1 and any(swallowed)):
            return True
    return False
