"""Which of a tool's annotations count: one for each text, and none that was turned down."""

from collections.abc import Iterator, Sequence
from typing import Any

from schemas.base import Notice, notice
from service.uploads.table import Record, RowCounts, is_blank
from service.uploads.tags.marks import as_list

LEFT_OUT = object()

_WARNINGS = {
    "rows_unannotated": "rows were left out, as their annotation is missing, cancelled or rejected",
    "annotations_ignored": "annotations were left out, since a text keeps only one: the one "
    "marked as ground truth, or else the first",
    "relations_ignored": "rows have relations or other answers beside their tags, which were "
    "not read",
}


def is_label_studio(header: Sequence[str], at: int) -> bool:
    """Whether the column holds whole annotations, as in its full export."""
    is_named = header[at] in ("annotations", "completions", "predictions")
    return is_named and any(name.startswith("data.") for name in header)


def regions_of(annotation: object) -> list[Any]:
    """Those of its answers that mark a passage."""
    values = (answer.get("value") for answer in _answers(annotation) if isinstance(answer, dict))
    return [value for value in values if isinstance(value, dict) and "labels" in value]


def _answers(annotation: object) -> list[Any]:
    return (as_list(annotation.get("result")) if isinstance(annotation, dict) else None) or []


class Annotations:
    def __init__(self, header: Sequence[str], at: int) -> None:
        self._at, self._columns = at, {name: position for position, name in enumerate(header)}
        self._is_nested = is_label_studio(header, at)
        # Label Studio's JSON-MIN and CSV, and Prodigy, have a row for each annotation.
        self._is_flat = {"annotation_id", "annotator"} <= self._columns.keys()
        self._is_prodigy = {"_input_hash", "answer"} <= self._columns.keys()
        self._seen: set[str] = set()
        self._counts = {code: RowCounts() for code in _WARNINGS}

    def read(self, record: Record) -> object:
        """The cell with its tags, or `LEFT_OUT`."""
        cell = record.cell(self._at)
        if self._is_nested:
            return self._of_task(record, cell)
        if self._is_flat or self._is_prodigy:
            cell = self._of_row(record, cell)
        if cell is not LEFT_OUT and as_list(self._get(record, "relations")):
            self._note("relations_ignored", record)
        return cell

    def notices(self) -> Iterator[Notice]:
        for code, rows in self._counts.items():
            if rows.count:
                yield notice(code, f"{rows.count} {_WARNINGS[code]}: {', '.join(rows.examples)}")

    def _of_task(self, record: Record, cell: object) -> object:
        every = [one for one in as_list(cell) or [] if isinstance(one, dict)]
        done = [one for one in every if not (one.get("was_cancelled") or one.get("skipped"))]
        if not done:
            self._note("rows_unannotated", record)
            return LEFT_OUT
        for _ in done[1:]:
            self._note("annotations_ignored", record)
        chosen = next((one for one in done if one.get("ground_truth")), done[0])
        if len(regions := regions_of(chosen)) < len(_answers(chosen)):
            self._note("relations_ignored", record)
        return regions

    def _of_row(self, record: Record, cell: object) -> object:
        if self._is_prodigy:
            is_done, task = self._get(record, "answer") == "accept", "_input_hash"
        else:
            is_done, task = not is_blank(self._get(record, "annotation_id")), "id"
        if not is_done:
            self._note("rows_unannotated", record)
            return LEFT_OUT
        if not is_blank(name := self._get(record, task)):
            if str(name) in self._seen:
                self._note("annotations_ignored", record)
                return LEFT_OUT
            self._seen.add(str(name))
        return [] if is_blank(cell) else cell  # both leave out a list that is empty

    def _get(self, record: Record, name: str) -> object:
        return record.cell(self._columns[name]) if name in self._columns else None

    def _note(self, code: str, record: Record) -> None:
        self._counts[code].add(record.place)
