"""Formats whose rows name their own fields: JSON, JSONL and Parquet."""

import json
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import IO, Any

import ijson
import pyarrow as pa
import pyarrow.parquet as pq

from service.uploads.table import Record, Table, check_unpacked, unreadable

Placed = Iterator[tuple[str, Any]]

_MAX_FIELDS = 1000  # some files use keys as data, and have new ones in every row
_NOT_JSON = object()


def read_json(text: IO[Any]) -> Table:
    bounded_lines = iter(lambda: text.readline(1 << 24), "")
    opening = list(islice(filter(str.strip, bounded_lines), 20))
    whole_lines = sum(line[0] == "{" and isinstance(_parse(line), dict) for line in opening)
    is_jsonl = (
        len(opening) > 1 and whole_lines > len(opening) / 2 - 1 and opening[0].strip() not in "[{"
    )

    def lines() -> Placed:
        text.seek(0)
        return ((f"line {n}", _parse(line)) for n, line in enumerate(text, 1) if line.strip())

    def items() -> Placed:
        return ((f"item {n}", item) for n, item in enumerate(_items(text.buffer), 1))  # type: ignore[attr-defined]

    return _as_table(lines if is_jsonl and whole_lines else items)


def read_parquet(file: IO[bytes], limit_mb: int) -> Table:
    def rows() -> Iterator[dict[str, Any]]:
        try:
            parquet = pq.ParquetFile(file)
            groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
            check_unpacked(sum(group.total_byte_size for group in groups), limit_mb)
            # Small batches, and a running total: a long text that repeats is stored only once.
            unpacked = 0
            for batch in parquet.iter_batches(batch_size=128):
                check_unpacked(unpacked := unpacked + batch.nbytes, limit_mb)
                yield from batch.to_pylist()
        except (pa.ArrowException, OSError, ValueError):
            raise unreadable("this is not a whole Parquet file") from None

    return _as_table(lambda: ((f"row {n}", row) for n, row in enumerate(rows(), 1)))


def _parse(line: str) -> object:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return _NOT_JSON


def _items(file: IO[bytes]) -> Iterator[object]:
    """Of a list; of the list of objects that an object wraps; or of an object of columns."""
    try:
        file.seek(0)
        path = None
        for prefix, event, _ in islice(ijson.parse(file), 10_000):
            top, _, rest = prefix.rpartition(".")
            if (prefix, event) == ("", "start_array") or (
                (event, rest) == ("start_map", "item") and "." not in top and top != "messages"
            ):
                path = prefix or "item"
                break
        file.seek(0)
        if path:
            yield from ijson.items(file, path)
            return
        whole = json.load(file)
    except (ijson.JSONError, ValueError, RecursionError) as error:
        raise unreadable(f"this is not valid JSON: {str(error).splitlines()[0][:100]}") from None
    is_columns = isinstance(whole, dict) and all(isinstance(v, dict | list) for v in whole.values())
    if not is_columns or "messages" in whole:
        yield whole
    elif {"columns", "data"} <= whole.keys():
        for row in whole["data"]:
            names = map(str, whole["columns"])
            yield dict(zip(names, row, strict=False)) if isinstance(row, list) else row
    else:
        columns = {
            name: v if isinstance(v, dict) else dict(enumerate(v)) for name, v in whole.items()
        }
        for key in dict.fromkeys(chain.from_iterable(columns.values())):
            yield {name: column.get(key) for name, column in columns.items()}


def _as_table(read: Callable[[], Placed]) -> Table:
    """Reads twice, since a field such as `split` may first stand in the last row."""
    named: dict[str, object] = {}
    for _, item in read():
        if len(named) < _MAX_FIELDS:
            named |= _fields(item)
    header = list(named)

    def records() -> Iterator[Record]:
        for place, item in read():
            fields = _fields(item)
            problem = (
                "it is not valid JSON" if item is _NOT_JSON else "it is not an object with fields"
            )
            cells = [fields.get(name) for name in header]
            readable = fields and any(name in fields for name in header)
            yield Record(place, cells, None if readable else problem)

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
