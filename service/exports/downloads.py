"""A job's or a project's rows as a file. All but a workbook are written as they are read."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Annotated, Literal

from fastapi import Query
from fastapi.responses import StreamingResponse
from pydantic_core import to_json

from probeserve.columns import cells_of, kept_column, score_cells
from service.exports.filters import Row
from service.exports.rows import ResultRows
from service.exports.spreadsheets import write_csv, write_workbook

Format = Literal["json", "jsonl", "csv", "xlsx"]
Bom = Annotated[bool, Query(description="Opens a CSV with the mark by which Excel knows UTF-8.")]

TYPES = {
    "jsonl": "application/x-ndjson",
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
_FOR_PROGRAMS = ("index", "dataset", "position", "project_row", "span", "num_tokens")


def download(
    name: str, chunks: Iterable[list[Row]], columns: list[str], format: Format, bom: bool
) -> StreamingResponse:
    body: Iterator[str] | Iterator[bytes]
    if format == "xlsx":
        columns = sorted(columns, key=_place_for_a_person)
    tables = ([list(map(cells_of(row).get, columns)) for row in chunk] for chunk in chunks)
    if format == "jsonl":
        body = ("".join(f"{to_json(row).decode()}\n" for row in chunk) for chunk in chunks)
    elif format == "csv":
        body = chain(["\ufeff" * bom + write_csv([columns])], map(write_csv, tables))
    else:
        body = write_workbook(columns, chain.from_iterable(tables))
    headers = {"Content-Disposition": f'attachment; filename="{name}.{format}"'}
    return StreamingResponse(body, media_type=TYPES[format], headers=headers)


def result_columns(rows: ResultRows, with_input: bool) -> list[str]:
    columns = ["index", "id", "split"] if rows.exports.has_splits else ["index", "id"]
    if with_input:
        columns += ["dataset", *rows.input_fields]
    columns += score_cells(rows.sample)
    if rows.exports.has_changes:
        columns.append("changed")
    columns += ["num_tokens", "truncated", "error"]
    return columns + _of_the_file(rows.kept_columns) if with_input else columns


def project_columns(fields: list[str], kept: Sequence[str]) -> list[str]:
    """`fields` are those for a row's content and its label."""
    columns = ["row", "dataset", "position", "id", *fields]
    return [*columns, "status", "reason", "chance", "labeller", "labelled_at", *_of_the_file(kept)]


def _place_for_a_person(column: str) -> int:
    """The user's own columns come first, and what only a program needs comes last."""
    if column in ("line", "id") or column.startswith(kept_column("")):
        return 0
    return 2 if column in _FOR_PROGRAMS else 1


def _of_the_file(kept: Sequence[str]) -> list[str]:
    """Last, so that our own columns stand at the same positions for any file."""
    return ["line", *map(kept_column, kept)]
