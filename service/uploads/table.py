"""What every format is read into."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from probeserve.errors import InvalidInput, TooLarge, first_of
from probeserve.types import Advice, FileFormat
from schemas.base import Notice

NO_LABEL = object()  # a cell by which the file itself says that a row is unlabelled
READ_NO_LABELS = Advice(option="labelled", value=False)
_MAX_NAMED = 20


class Record(NamedTuple):
    line: int  # from 1, as the user's own editor counts
    cells: Sequence[object]
    problem: str | None = None  # why it could not be read
    unit: str = "line"  # or "row", or "item"
    num_lines: int = 1  # counted only where a message names them
    sheet_row: int | None = None  # as a spreadsheet counts, where some cell has several lines

    @property
    def place(self) -> str:
        if self.num_lines > 1:
            return f"lines {self.line} to {self.line + self.num_lines - 1}"
        if self.sheet_row not in (None, self.line):
            return f"line {self.line} (row {self.sheet_row} in a spreadsheet)"
        return f"{self.unit} {self.line}"

    def cell(self, at: int) -> object:
        return self.cells[at] if at < len(self.cells) else None

    @property
    def num_filled(self) -> int:
        return sum(not is_blank(cell) for cell in self.cells)


@dataclass
class Table:
    format: FileFormat
    records: Iterator[Record]
    header: list[str] | None = None  # None where it has to be found among the records
    compression: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    delimiter: str | None = None
    quotes: bool | None = None
    header_line: int | None = None
    objects: list[str] = field(default_factory=list)  # those opened into several columns
    paths: dict[int, str] = field(default_factory=dict)  # such columns, with their options
    advice: list[Advice] = field(default_factory=list)  # for the records that have a problem
    notices: list[Notice] = field(default_factory=list)


@dataclass
class RowCounts:
    count: int = 0
    examples: list[str] = field(default_factory=list)

    def add(self, example: str) -> None:
        self.count += 1
        if self.count <= _MAX_NAMED:
            self.examples.append(example)

    def __str__(self) -> str:
        return first_of(self.examples, self.count)


def is_blank(cell: object) -> bool:
    return cell is None or cell != cell or (isinstance(cell, str) and not cell.strip())


def filled(records: Iterable[Record], at: int) -> list[object]:
    """The cells of one column that are not blank."""
    return [cell for record in records if not is_blank(cell := record.cell(at))]


def is_prose(cell: object) -> bool:
    """Whether it reads like a text, and not like a name, a label or an address."""
    if not isinstance(cell, str):
        return False
    is_one_long_word = len(cell) > 40 or (len(cell) > 10 and not cell.isascii())  # DNA, Chinese
    return len(cell.split(maxsplit=2)) > 2 or (is_one_long_word and not cell.startswith("http"))


def unsupported(layout: str, remedy: str, *advice: Advice) -> InvalidInput:
    return InvalidInput("layout_unsupported", f"this is {layout}; {remedy}", "file", advice)


def unreadable(reason: str, *advice: Advice) -> InvalidInput:
    return InvalidInput("file_unreadable", reason, "file", advice)


@contextmanager
def refusing(errors: tuple[type[Exception], ...], reason: str) -> Iterator[None]:
    """Makes what a library raises on a bad file into a refusal."""
    try:
        yield
    except MemoryError:  # Arrow's is also one of its own errors
        raise
    except errors:
        raise unreadable(reason) from None


def check_width(num_columns: int, limit: int) -> None:
    if num_columns > limit:
        raise unreadable(f"the file has over {limit} columns (PROBESERVE_MAX_COLUMNS)")


def check_unpacked(num_bytes: int, limit_mb: int) -> None:
    if num_bytes > limit_mb << 20:
        reason = f"the file unpacks to {num_bytes >> 20} MB or more; the limit is {limit_mb} MB"
        raise TooLarge("file_too_large", f"{reason} (PROBESERVE_MAX_UNPACKED_MB)", "file")
