"""Rows that name their own fields, as in JSON and Parquet, as a table."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from probeserve.types import FileFormat
from schemas.uploads import UploadOptions
from service.uploads.columns import TAG_NAMES, chooser, named_columns, simplify
from service.uploads.conversations import is_conversation
from service.uploads.table import Record, Table, check_width, is_blank

LocatedItems = Iterator[tuple[int, Any]]

# Some files use keys as data, and have new ones in every row. Past this, few are kept.
_MANY_FIELDS = 1000
_MAX_DEPTH = 3
_UNITS = {"jsonl": "line", "json": "item"}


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


def as_table(
    format: FileFormat, read: Callable[[], LocatedItems], options: UploadOptions, max_columns: int
) -> Table:
    """Reads twice, since a field such as `split` may first stand in the last row."""
    named: dict[str, None] = {}
    may_be_chosen, unit = chooser(options), _UNITS.get(format, "row")
    given = set(named_columns(options))
    for _, item in read():
        for name in _fields(item, options, given):
            if name not in named and (len(named) < _MANY_FIELDS or may_be_chosen(name)):
                named[name] = None
        check_width(len(named), max_columns)
    header = list(named)

    def records() -> Iterator[Record]:
        for number, item in read():
            if isinstance(item, ParseFailure):
                yield Record(number, [], item.problem, unit)
            elif not (fields := _fields(item, options, given)):
                yield Record(number, [], "it is not an object with fields", unit)
            elif not all(map(is_blank, fields.values())):
                yield Record(number, _Cells(header, fields), unit=unit)

    parents = Counter(name.rpartition(".")[0] for name in header)
    objects = [parent for parent, count in parents.items() if parent and count > 1]
    return Table(format, records(), header, objects=objects)


def is_spacy_pair(item: object) -> bool:
    """Such as `["Ada left", {"entities": [[0, 3, "PER"]]}]`."""
    match item:
        case [str(), {"entities": _}]:
            return True
    return False


def _fields(
    item: Any, options: UploadOptions, given: set[str], above: str = ""
) -> dict[str, object]:
    """Nested fields are named with dots, unless their object is `given` as a column.

    A bare string is a text, and so are bare messages.
    """
    if isinstance(item, list) and is_spacy_pair(item):
        item = item[1] | {"text": item[0]}
    if not isinstance(item, dict):
        return {"text": item} if isinstance(item, str) or is_conversation(item) else {}
    flat: dict[str, object] = {}
    for key, value in item.items():
        name = f"{above}{key}"
        if not isinstance(value, dict) or above.count(".") >= _MAX_DEPTH:
            flat[name] = value
        elif _lists_tags_by_part(name, value) and not options.label_column:
            flat[name] = [
                dict(zip(value, own, strict=True)) for own in zip(*value.values(), strict=True)
            ]
        elif name in given or _holds_labels(name, value, options):
            flat[name] = value
        else:
            flat |= _fields(value, options, given, f"{name}.")
    return flat


def _lists_tags_by_part(name: str, value: dict[str, Any]) -> bool:
    """As Hugging Face stores a list of objects: `{"start": [0], "end": [3], "label": ["PER"]}`."""
    if simplify(name) not in TAG_NAMES or not {"start", "end"} < value.keys():
        return False
    lists = [part for part in value.values() if isinstance(part, list)]
    return len(lists) == len(value) and len(set(map(len, lists))) == 1


def _holds_labels(name: str, value: dict[str, object], options: UploadOptions) -> bool:
    if options.label_column or options.label_columns:
        return simplify(name) == simplify(options.label_column)
    return simplify(name) == "labels" and all(one in (True, False, None) for one in value.values())
