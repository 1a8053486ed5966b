"""What every format is read into."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from probeserve.errors import InvalidInput, TooLarge


class Record(NamedTuple):
    place: str  # "line 7", as the user's own editor counts
    cells: Sequence[object]
    problem: str | None = None  # why it could not be read

    @property
    def num_filled(self) -> int:
        return sum(not is_blank(cell) for cell in self.cells)


@dataclass
class Table:
    records: Iterator[Record]
    header: list[str] | None = None  # None where it has to be found among the records


def is_blank(cell: object) -> bool:
    return cell is None or cell != cell or (isinstance(cell, str) and not cell.strip())


def unreadable(reason: str) -> InvalidInput:
    return InvalidInput("file_unreadable", reason, "file")


def check_width(num_columns: int, limit: int) -> None:
    if num_columns > limit:
        raise unreadable(f"the file has over {limit} columns (PROBESERVE_MAX_COLUMNS)")


def check_unpacked(num_bytes: int, limit_mb: int) -> None:
    if num_bytes > limit_mb << 20:
        reason = f"the file unpacks to {num_bytes >> 20} MB or more; the limit is {limit_mb} MB"
        raise TooLarge("file_too_large", f"{reason} (PROBESERVE_MAX_UNPACKED_MB)", "file")
