"""Parquet, measured before it is unpacked."""

import json
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from schemas.settings import Settings
from schemas.uploads import UploadOptions
from service.uploads.objects import as_table, numbered
from service.uploads.table import NO_LABEL, Table, check_unpacked, refusing

_Names = list[str] | dict[str, list[str]]  # the second, by field, for a list of objects

_BYTES_AT_ONCE = 16 << 20
_ROWS_AT_ONCE = 128
_ERRORS = (pa.ArrowException, ArithmeticError, AttributeError, LookupError, OSError, ValueError)
_reading = partial(refusing, _ERRORS, "this Parquet file is damaged or incomplete")


def read_parquet(file: IO[bytes], options: UploadOptions, settings: Settings) -> Table:
    with _reading():
        longest = _measure(file, settings.max_unpacked_mb)
        classes = _class_names(file)
    batch_size = max(min(_BYTES_AT_ONCE // longest, _ROWS_AT_ONCE), 1)

    def rows() -> Iterator[dict[str, Any]]:
        unpacked = 0  # the file's own figures may be false
        with _reading():
            for batch in pq.ParquetFile(file).iter_batches(batch_size, use_threads=False):
                check_unpacked(unpacked := unpacked + batch.nbytes, settings.max_unpacked_mb)
                for row in batch.to_pylist():
                    yield row | {name: _named(row[name], classes[name]) for name in classes}

    return as_table("parquet", lambda: numbered("row", rows()), options, settings.max_columns)


def _class_names(file: IO[bytes]) -> dict[str, _Names]:
    """Hugging Face stores a class as its number, and keeps the names in the file's metadata."""
    schema = pq.read_schema(file)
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


def _measure(file: IO[bytes], limit_mb: int) -> int:
    """Checks the size, and gives the longest text's. One that repeats is stored only once."""
    # Not from the columns' own metadata: where that is damaged, asking for it aborts the process.
    metadata = pq.read_metadata(file)
    sizes = [metadata.row_group(at).total_byte_size for at in range(metadata.num_row_groups)]
    # Nulls and repeated numbers take no room in the file, and a pointer each once they are read.
    check_unpacked(max(sum(sizes), 8 * metadata.num_rows * metadata.num_columns), limit_mb)

    texts = [column.path for column in metadata.schema if column.physical_type == "BYTE_ARRAY"]
    if not texts:
        return 1
    parquet = pq.ParquetFile(file, read_dictionary=texts)
    total, longest = 0, 1
    try:
        for at in range(len(sizes)):
            for batch in parquet.iter_batches(row_groups=[at], columns=texts, use_threads=False):
                for lengths in chain.from_iterable(map(_lengths, batch.columns)):
                    check_unpacked(total := total + (pc.sum(lengths).as_py() or 0), limit_mb)
                    longest = max(longest, pc.max(lengths).as_py() or 0)
    except (OSError, NotImplementedError):  # a delta encoding, which has no dictionary
        return max(*sizes, 1)
    return longest


def _lengths(column: Any) -> Iterator[Any]:
    """Of every text in it, however deep, from its dictionary."""
    if pa.types.is_dictionary(column.type):
        yield pc.binary_length(column.dictionary).take(column.indices)
    elif pa.types.is_struct(column.type):
        for field in column.flatten():
            yield from _lengths(field)
    elif pa.types.is_nested(column.type):
        yield from _lengths(column.values)
