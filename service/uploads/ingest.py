"""A table's records to rows. Each is stored, or named in an error or a warning."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from decimal import Decimal
from operator import eq
from typing import IO

from pydantic import ValidationError

from probeserve.errors import InvalidInput, quote
from probeserve.probes.heads import as_number
from schemas.base import Notice
from schemas.datasets import Row
from schemas.settings import Settings
from schemas.texts import count_chars, squeeze
from schemas.uploads import UploadOptions
from service.uploads.columns import assign, span_columns
from service.uploads.formats import open_table
from service.uploads.headers import find_header
from service.uploads.orders import Findings
from service.uploads.table import Record, check_unpacked, check_width, is_blank
from store.rows import StoredRow, in_batches

_SPLITS = {
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "dev": "validation",
    "testing": "test",
}
_WHOLE_NUMBER = re.compile(r"[+]?(-?\d+)(?:[.,]0{1,2}|\.0*)?")
_MAX_SPELLINGS, _MAX_NAMED = 10_000, 20


def ingest(
    file: IO[bytes],
    filename: str,
    options: UploadOptions,
    settings: Settings,
    send: Callable[[list[StoredRow]], None],
) -> Findings:
    with open_table(file, filename, options, settings) as table:
        table, notices = find_header(table, options)
        if not table.header:
            raise InvalidInput("no_rows", "the file has no rows", "file")
        check_width(len(table.header), settings.max_columns)
        columns, guesses = assign(table.header, options)
        reader = _RowReader(table.header, columns, options, settings)
        for batch in in_batches(reader.rows(table.records)):
            send(batch)
    if not reader.num_read:
        reason = "; ".join(["the file has no usable rows", *reader.skipped[:1]])
        raise InvalidInput("no_rows", reason, "file")
    if merged := _merge(reader.spellings):
        pairs = [f"{quote(old)} as {quote(new)}" for old, new in merged.items()][:_MAX_NAMED]
        message = f"labels that differ only in case or spacing were read as one: {', '.join(pairs)}"
        notices.append(Notice(code="labels_merged", message=message))
    if span_columns(table.header):
        message = "span_start and span_end were read, so only those characters are pooled"
        notices.append(
            Notice(code="spans_read", message=f"{message}; rename them if that is not meant")
        )
    if reader.num_skipped:
        message = f"{reader.num_skipped} rows were skipped: {'; '.join(reader.skipped)}"
        notices.append(Notice(code="rows_skipped", message=message))
    return Findings(warnings=notices + guesses, merged_labels=merged)


class _RowReader:
    def __init__(
        self, header: list[str], columns: dict[str, int], options: UploadOptions, settings: Settings
    ) -> None:
        self._header, self._columns = header, columns
        self._options, self._settings, self._of_spans = options, settings, span_columns(header)
        # Spreadsheets pad a header with empty cells, under which a stray value is still stray.
        self._width = max((at + 1 for at, name in enumerate(header) if name), default=len(header))
        self._width = max(self._width, max(columns.values()) + 1)
        self._num_chars = self.num_read = self.num_skipped = 0
        self.skipped: list[str] = []
        self.spellings: Counter[str] = Counter()

    def rows(self, records: Iterator[Record]) -> Iterator[Row]:
        for record in records:
            try:
                row = self._row(record)
            except InvalidInput as error:
                reason = f"{record.place}: {error}"
                if self._options.on_invalid == "error":
                    advice = "mend it, or set on_invalid=skip"
                    raise InvalidInput("row_invalid", f"{reason}; {advice}", "file") from None
                self.num_skipped += 1
                self.skipped += [reason][: _MAX_NAMED - len(self.skipped)]
                continue
            self._num_chars += count_chars(row.content)  # a workbook stores a repeated text once
            check_unpacked(self._num_chars, self._settings.max_unpacked_mb)
            if row.label and (row.label in self.spellings or len(self.spellings) < _MAX_SPELLINGS):
                self.spellings[row.label] += 1
            self.num_read += 1
            yield row

    def _row(self, record: Record) -> Row:
        if record.problem:
            raise _invalid(record.problem)
        if not all(map(is_blank, record.cells[self._width :])):
            count = len(record.cells)
            raise _invalid(f"it has {count} cells, not {self._width}; is a quote missing?")
        if len(record.cells) == len(self._header) and all(map(eq, record.cells, self._header)):
            raise _invalid("it repeats the header")
        cells = {
            role: record.cells[at] for role, at in self._columns.items() if at < len(record.cells)
        }
        values = {role: _tidy(role, cell) for role, cell in cells.items() if not is_blank(cell)}
        for role in ("text", "label"):
            if role in self._columns and role not in values:
                raise _invalid(f"the {role} is empty")
        if isinstance(values["text"], list):
            values["messages"] = values.pop("text")
        parts = {p: record.cells[at] for p, at in self._of_spans.items() if at < len(record.cells)}
        if span := {part: _of_a_span(cell) for part, cell in parts.items() if not is_blank(cell)}:
            values["span"] = span
        try:
            row = Row.model_validate(values, context=self._settings)
        except ValidationError as error:
            first = error.errors()[0]
            raise _invalid(": ".join([*map(str, first["loc"][:1]), first["msg"]])) from None
        self._settings.check_length(row.content, "text")
        return row


def _tidy(role: str, cell: object) -> object:
    if isinstance(cell, list | dict | bytes):
        return cell
    cell = float(cell) if isinstance(cell, Decimal) and role == "label" else cell
    if role == "label" and cell in (math.inf, -math.inf):
        return cell  # to be refused, and not become the class "inf"
    typed = str(cell).lower() if isinstance(cell, bool) else str(cell)
    if isinstance(cell, float):
        typed = typed.removesuffix(".0")
    if role == "text":
        return typed
    typed = " ".join(typed.split())
    if role == "split":
        return _SPLITS.get(typed.lower(), typed.lower())
    whole = _WHOLE_NUMBER.fullmatch(typed) if role == "label" else None
    return whole[1] if whole else typed


def _of_a_span(cell: object) -> object:
    whole = _WHOLE_NUMBER.fullmatch(str(cell).strip()[:20])
    return int(whole[1]) if whole else cell


def _merge(spellings: Counter[str]) -> dict[str, str]:
    """Maps each rarer spelling of a label to its commonest."""
    groups = defaultdict(list)
    for label, _ in spellings.most_common():
        if as_number(label) is None:
            groups[squeeze(label)].append(label)
    return {label: group[0] for group in groups.values() for label in group[1:]}


def _invalid(reason: str) -> InvalidInput:
    return InvalidInput("row_invalid", reason)
