"""Arrow's streams and files, and the rows of any Arrow batches."""

import json
from collections.abc import Iterable
from functools import partial
from itertools import count
from mmap import ACCESS_READ, mmap
from typing import IO

import pyarrow as pa

from schemas.settings import Settings
from schemas.uploads import UploadOptions
from service.uploads.objects import LocatedItems, as_table
from service.uploads.table import NO_LABEL, Table, check_unpacked, refusing

_Names = list[str] | dict[str, list[str]]  # the second, by field, for a list of objects

STREAM, FILE = b"\xff\xff\xff\xff", b"ARROW1\0\0"
ROWS_AT_ONCE = 128
ARROW_ERRORS = (
    *(pa.ArrowException, ArithmeticError, AttributeError),
    *(LookupError, OSError, ValueError),
)
_reading = partial(refusing, ARROW_ERRORS, "this Arrow file is damaged or incomplete")


def read_arrow(file: IO[bytes], options: UploadOptions, settings: Settings) -> Table:
    def rows() -> LocatedItems:
        with _reading():
            file.seek(0)
            if file.read(len(FILE)) == FILE:
                whole = pa.ipc.open_file(_own_view(file))
                batches = map(whole.get_batch, range(whole.num_record_batches))
                schema = whole.schema
            else:
                batches = stream = pa.ipc.open_stream(_own_view(file))
                schema = stream.schema
            yield from rows_of(batches, schema, settings.max_unpacked_mb)

    return as_table("arrow", rows, options, settings.max_columns)


def rows_of(batches: Iterable[pa.RecordBatch], schema: pa.Schema, limit_mb: int) -> LocatedItems:
    classes, numbers = _class_names(schema), count(1)
    unpacked = 0  # the file's own figures may be false
    for batch in batches:
        batch.validate(full=True)
        # Nulls take no room in a batch, and a pointer each once they are read.
        unpacked += max(batch.nbytes, 8 * batch.num_rows * max(batch.num_columns, 1))
        check_unpacked(unpacked, limit_mb)
        for start in range(0, batch.num_rows, ROWS_AT_ONCE):
            for row in batch.slice(start, ROWS_AT_ONCE).to_pylist():
                named = {name: _named(row[name], names) for name, names in classes.items()}
                yield next(numbers), row | named


def _own_view(file: IO[bytes]) -> pa.Buffer:
    """A file may be read twice at once, so each reading needs its own place in it."""
    return pa.py_buffer(mmap(file.fileno(), 0, access=ACCESS_READ))


def _class_names(schema: pa.Schema) -> dict[str, _Names]:
    """Hugging Face stores a class as its number, and keeps the names in the file's metadata."""
    described = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    found: dict[str, _Names] = {}
    for name, feature in (described.get("info", {}).get("features") or {}).items():
        item = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        if not isinstance(item, dict) or name not in schema.names:
            continue
        if _is_class(item):
            found[name] = item.get("names") or []
        elif item is not feature:
            found[name] = {
                key: one.get("names") or [] for key, one in item.items() if _is_class(one)
            }
    return {name: names for name, names in found.items() if names != {}}


def _is_class(feature: object) -> bool:
    return isinstance(feature, dict) and feature.get("_type") == "ClassLabel"


def _named(cell: object, names: _Names) -> object:
    if isinstance(names, dict):
        return [_with_names(item, names) for item in cell] if isinstance(cell, list) else cell
    if isinstance(cell, list):
        return [_named(item, names) for item in cell if item != -1]
    if cell == -1:
        return NO_LABEL
    return names[cell] if isinstance(cell, int) and 0 <= cell < len(names) else cell


def _with_names(item: object, names: dict[str, list[str]]) -> object:
    if not isinstance(item, dict):
        return item
    return item | {key: _named(item[key], names[key]) for key in names if item.get(key, -1) != -1}
