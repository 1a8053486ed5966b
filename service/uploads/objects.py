"""Rows that name their own fields, as in JSON and Parquet, as a table."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from probeserve.types import FileFormat
from schemas.uploads import UploadOptions
from service.uploads.columns import chooser, simplify
from service.uploads.conversations import is_conversation
from service.uploads.table import Record, Table, check_width, is_blank

LocatedItems = Iterator[tuple[str, Any]]

# Some files use keys as data, and have new ones in every row. Past this, few are kept.
_MANY_FIELDS = 1000
_MAX_DEPTH = 3


class ParseFailure(NamedTuple):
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


def numbered(unit: str, items: Iterable[object]) -> LocatedItems:
    return ((f"{unit} {number}", item) for number, item in enumerate(items, 1))


def as_table(
    format: FileFormat, read: Callable[[], LocatedItems], options: UploadOptions, max_columns: int
) -> Table:
    """Reads twice, since a field such as `split` may first stand in the last row."""
    named: dict[str, None] = {}
    may_be_chosen = chooser(options)
    for _, item in read():
        for name in _fields(item, options):
            if name not in named and (len(named) < _MANY_FIELDS or may_be_chosen(name)):
                named[name] = None
        check_width(len(named), max_columns)
    header = list(named)

    def records() -> Iterator[Record]:
        for place, item in read():
            if isinstance(item, ParseFailure):
                yield Record(place, [], item.problem)
            elif not (fields := _fields(item, options)):
                yield Record(place, [], "it is not an object with fields")
            elif not all(map(is_blank, fields.values())):
                yield Record(place, _Cells(header, fields))

    return Table(format, records(), header)


def is_spacy_pair(item: object) -> bool:
    """Such as `["Ada left", {"entities": [[0, 3, "PER"]]}]`."""
    match item:
        case [str(), {"entities": _}]:
            return True
    return False


def _fields(item: Any, options: UploadOptions, above: str = "") -> dict[str, object]:
    """Nested fields are named with dots. A bare string is a text, and so are bare messages."""
    if isinstance(item, list) and is_spacy_pair(item):
        item = item[1] | {"text": item[0]}
    if not isinstance(item, dict):
        return {"text": item} if isinstance(item, str) or is_conversation(item) else {}
    flat: dict[str, object] = {}
    for key, value in item.items():
        name = f"{above}{key}"
        may_open = isinstance(value, dict) and above.count(".") < _MAX_DEPTH
        if may_open and not _holds_labels(name, value, options):
            flat |= _fields(value, options, f"{name}.")
        else:
            flat[name] = value
    return flat


def _holds_labels(name: str, value: dict[str, object], options: UploadOptions) -> bool:
    if options.label_column or options.label_columns:
        return simplify(name) == simplify(options.label_column)
    return simplify(name) == "labels" and all(one in (True, False, None) for one in value.values())
