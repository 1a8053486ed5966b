"""Parquet, measured before it is unpacked."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from schemas.settings import Settings
from schemas.uploads import UploadOptions
from service.uploads.arrow import ARROW_ERRORS, ROWS_AT_ONCE, rows_of
from service.uploads.objects import LocatedItems, as_table
from service.uploads.table import Table, check_unpacked, refusing

_BYTES_AT_ONCE = 16 << 20
_reading = partial(refusing, ARROW_ERRORS, "this Parquet file is damaged or incomplete")


def read_parquet(file: IO[bytes], options: UploadOptions, settings: Settings) -> Table:
    with _reading():
        longest = _measure(file, settings.max_unpacked_mb)
    batch_size = max(min(_BYTES_AT_ONCE // longest, ROWS_AT_ONCE), 1)

    def rows() -> LocatedItems:
        with _reading():
            batches = pq.ParquetFile(file).iter_batches(batch_size, use_threads=False)
            yield from rows_of(batches, pq.read_schema(file), settings.max_unpacked_mb)

    return as_table("parquet", rows, options, settings.max_columns)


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
