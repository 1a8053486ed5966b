"""Rows as they are stored, in batches of bounded size. A reader makes them without a database."""

from collections.abc import Iterable, Iterator
from typing import Any

from schemas.datasets import Row
from schemas.texts import count_chars, fingerprint, plain_span

StoredRow = dict[str, Any]

ROWS_AT_ONCE, _CHARS_AT_ONCE = 2000, 4_000_000


def in_batches(rows: Iterable[Row]) -> Iterator[list[StoredRow]]:
    batch, num_chars = [], 0
    for row in rows:
        span = plain_span(row.span)
        batch.append(row.model_dump() | {"span": span, "fingerprint": fingerprint(row.content)})
        num_chars += count_chars(row.content)
        if len(batch) == ROWS_AT_ONCE or num_chars >= _CHARS_AT_ONCE:
            yield batch
            batch, num_chars = [], 0
    if batch:
        yield batch
