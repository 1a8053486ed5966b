"""A job's or a project's rows as a file, written as they are read."""

from collections.abc import Iterable, Iterator

from pydantic_core import to_json

from probeserve.columns import cells_of, score_cells
from schemas.projects import ProjectRow
from service.exports.filters import Row
from service.exports.rows import ResultRows
from service.exports.spreadsheets import write_csv
from store.projects.sources import in_pages

TYPES = {"jsonl": "application/x-ndjson", "csv": "text/csv"}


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


def project_rows(rows: Iterator[ProjectRow], format: str, fields: list[str]) -> Iterator[str]:
    """`fields` are the CSV's columns for a row's content and its label."""
    chunks = in_pages(row.model_dump(mode="json") for row in rows)
    if format != "csv":
        yield from as_jsonl(chunks)
        return
    columns = ["row", "dataset", "position", "id", *fields]
    columns += ["status", "reason", "chance", "labeller", "labelled_at"]
    yield write_csv([columns])
    for chunk in chunks:
        yield write_csv(map(row.get, columns) for row in chunk)
