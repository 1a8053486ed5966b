"""Rows that name their own fields, as in JSON and Parquet, as a table."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from schemas.uploads import UploadOptions
from service.uploads.columns import may_be_chosen
from service.uploads.table import Record, Table, check_width, is_blank

Placed = Iterator[tuple[str, Any]]

# Some files use keys as data, and have new ones in every row. Past this, few are kept.
_MANY_FIELDS = 1000


class Unread(NamedTuple):
    """Stands for an item that could not be parsed."""

    problem: str


class _Cells(Sequence[object]):
    """A row's fields in the header's order, at a cost that does not grow with the header."""

    def __init__(self, header: list[str], fields: dict[str, object]) -> None:
        self._header, self._fields = header, fields

    def __len__(self) -> int:
        return len(self._header)

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return [self._fields.get(name) for name in self._header[at]]
        return self._fields.get(self._header[at])


def as_table(read: Callable[[], Placed], options: UploadOptions, max_columns: int) -> Table:
    """Reads twice, since a field such as `split` may first stand in the last row."""
    named: dict[str, None] = {}
    for _, item in read():
        for name in _fields(item):
            if name not in named and (len(named) < _MANY_FIELDS or may_be_chosen(name, options)):
                named[name] = None
        check_width(len(named), max_columns)
    header = list(named)

    def records() -> Iterator[Record]:
        for place, item in read():
            if isinstance(item, Unread):
                yield Record(place, [], item.problem)
            elif not (fields := _fields(item)):
                yield Record(place, [], "it is not an object with fields")
            elif not all(map(is_blank, fields.values())):
                yield Record(place, _Cells(header, fields))

    return Table(records(), header)


def _fields(item: object, depth: int = 3) -> dict[str, object]:
    """Nested fields are named with dots. A bare string is a text."""
    if not isinstance(item, dict):
        return {"text": item} if isinstance(item, str) else {}
    flat: dict[str, object] = {}
    for name, value in item.items():
        if isinstance(value, dict) and depth:
            flat |= {f"{name}.{inner}": v for inner, v in _fields(value, depth - 1).items()}
        else:
            flat[name] = value
    return flat
