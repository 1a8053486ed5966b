"""Values inside a cell, named by paths such as `responses.label.0.value`."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from probeserve.errors import quote
from schemas.uploads import UploadOptions
from service.uploads.cells import parse_printed
from service.uploads.columns import matching, named_columns, refusal
from service.uploads.conversations import is_conversation
from service.uploads.table import Record, Table, filled

_MAX_DEPTH, _MAX_PATHS, _SAMPLE_CELLS = 6, 100, 5


def with_paths(table: Table, options: UploadOptions) -> Table:
    """Each path that an option names becomes one more column."""
    header = table.header or []
    named = named_columns(options)
    unknown = (name for name in named if not matching(header, name))
    paths = {name: found for name in unknown if (found := _split(header, name))}
    if not paths:
        return table

    def extended(record: Record) -> Record:
        own = map(record.cell, range(len(header)))
        inner = [_follow(record.cell(at), steps) for at, steps in paths.values()]
        return record._replace(cells=[*own, *inner, *record.cells[len(header) :]])

    added = {at: named[path] for at, path in enumerate(paths, len(header))}
    records = map(extended, table.records)
    return replace(table, header=[*header, *paths], records=records, paths=added)


def check_paths(table: Table, read: Callable[[], Iterable[Record]]) -> None:
    """A mistyped one would be read as a column of blanks."""
    header = table.header or []
    for at, option in table.paths.items():
        if all(record.cell(at) is None for record in read()):
            own = header[: min(table.paths)]
            raise refusal(own, option, f"no row has a value at {quote(header[at])}")


def values_inside(header: Sequence[str], top: Sequence[Record], at: int) -> dict[str, object]:
    """By path, a sample of each. Only a list's first item is looked into."""
    found: dict[str, object] = {}
    for cell in filled(top, at)[:_SAMPLE_CELLS] if header[at] else ():
        if not is_conversation(parsed := parse_printed(cell)):
            found = dict(islice(_leaves(parsed, header[at], 0), _MAX_PATHS)) | found
    found.pop(header[at], None)
    return found


def other_paths(table: Table, top: Sequence[Record]) -> list[str]:
    """The objects that were opened into columns, and the values that were not."""
    header = table.header or []
    inner = (path for at in range(len(header)) for path in values_inside(header, top, at))
    paths = chain(table.objects, inner)
    return list(islice((path for path in paths if path not in header), _MAX_PATHS))


def _split(header: Sequence[str], path: str) -> tuple[int, list[str]] | None:
    """The column with the longest name that opens it, and the steps from there."""
    for dot in reversed(list(re.finditer(r"\.", path))):
        if len(roots := matching(header, path[: dot.start()])) == 1:
            return roots[0], path[dot.end() :].split(".")
    return None


def _follow(value: object, steps: list[str]) -> object:
    for step in steps:
        if isinstance(value := parse_printed(value), dict):
            value = value.get(step)
        elif isinstance(value, list) and re.fullmatch(r"-?[0-9]{1,9}", step):
            value = value[int(step)] if -len(value) <= int(step) < len(value) else None
        else:
            return None
    return value


def _leaves(value: object, path: str, depth: int) -> Iterator[tuple[str, object]]:
    if not isinstance(value, list | dict):
        yield path, value
    elif depth < _MAX_DEPTH:
        items = value.items() if isinstance(value, dict) else enumerate(value[:1])
        for step, item in items:
            yield from _leaves(item, f"{path}.{step}", depth + 1)
