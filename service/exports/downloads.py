"""A job's rows as a file, written as they are read."""

from collections.abc import Iterable, Iterator

from pydantic_core import to_json

from probeserve.columns import cells_of, score_cells
from service.exports.filters import Row
from service.exports.rows import ResultRows
from service.exports.spreadsheets import write_csv


def as_csv(rows: ResultRows, chunks: Iterable[list[Row]], with_input: bool) -> Iterator[str]:
    columns = ["index", "id", "split"] if rows.exports.has_splits else ["index", "id"]
    if with_input:
        columns += ["dataset", *rows.input_fields]
    columns += score_cells(rows.sample)
    if rows.exports.has_changes:
        columns.append("changed")
    columns += ["num_tokens", "truncated", "error"]
    yield write_csv([columns])
    for chunk in chunks:
        yield write_csv(map(cells.get, columns) for cells in map(cells_of, chunk))


def as_jsonl(chunks: Iterable[list[Row]]) -> Iterator[str]:
    for chunk in chunks:
        yield "".join(f"{to_json(row).decode()}\n" for row in chunk)
