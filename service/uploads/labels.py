"""A record's label or labels."""

from collections.abc import Sequence
from typing import Any

from probeserve.errors import quote
from probeserve.labels import as_number
from probeserve.types import Advice
from schemas.uploads import UploadOptions
from service.uploads.cells import as_answer, invalid, parse_printed
from service.uploads.columns import ColumnRoles, name_of, words_of
from service.uploads.label_changes import DROPPED, LabelChanges
from service.uploads.label_doubts import is_no_answer, joined_label
from service.uploads.table import NO_LABEL, READ_NO_LABELS, Record, Table, filled, is_blank
from service.uploads.tags.marks import as_list

Truths = dict[str, object]  # a row's `label` or `labels`, if it has either

_PLURALS = {"labels", "categories", "classes", "topics", "tags"}


class LabelReader:
    def __init__(
        self, table: Table, roles: ColumnRoles, top: Sequence[Record], options: UploadOptions
    ) -> None:
        header = table.header or []
        self._categories = {name_of(header, at): at for at in roles.categories}
        self._at = roles.single.get("label")
        self._is_optional = "tags" in roles.single or options.labels_optional
        self._separator, self._threshold = options.label_separator, options.label_threshold
        columns = roles.categories or ([] if self._at is None else [self._at])
        sample = [cell for at in columns for cell in filled(top, at)]
        self.changes = LabelChanges(options, sample, table.delimiter)
        words = [] if self._at is None else words_of(header[self._at])
        has_several = any(len(as_list(cell) or ()) > 1 for cell in sample)
        self._lists_categories = bool(self._separator) or words == ["labels"] or has_several
        is_plural = not _PLURALS.isdisjoint(words)
        self._for_blanks = [*_separator_for(sample, is_plural), READ_NO_LABELS]

    def read(self, record: Record) -> Truths | None:
        """None for a row that is dropped."""
        if self._categories:
            if len(record.cells) <= min(self._categories.values()):
                raise invalid("it ends before its labels")
            return self._answers({name: record.cell(at) for name, at in self._categories.items()})
        if self._at is None:
            return {}
        if (cell := record.cell(self._at)) is NO_LABEL:
            return None if self.changes.renamed("-1") is DROPPED else {}
        if self._is_optional and is_blank(cell) and not self._separator:
            return {}
        cell = parse_printed(cell) if isinstance(cell, str) else cell
        if isinstance(cell, dict):
            return self._answers(cell)
        if self._separator and not isinstance(cell, list):
            parts = cell.split(self._separator) if isinstance(cell, str) else [cell]
            cell = [part for part in parts if not is_blank(part)]
        if isinstance(cell, list):
            kept = [one for one in map(self.changes.read, cell) if one is not DROPPED]
            is_a_dropped_class = len(cell) == 1 and not kept and not self._lists_categories
            return None if is_a_dropped_class else {"labels": kept}
        if is_blank(cell):
            raise invalid("the label is empty", *self._for_blanks)
        return self.one(cell)

    def one(self, cell: object) -> Truths | None:
        if (label := self.changes.read(cell)) is DROPPED:
            return None
        if self._threshold is None:
            return {"label": label}
        if (number := as_number(str(label))) is None:
            reason = f"a threshold needs numbers, and the label is {quote(label)}"
            raise invalid(reason, self.changes.dropping(str(label)))
        return {"label": str(int(number >= self._threshold))}

    def _answers(self, cells: dict[Any, object]) -> Truths | None:
        said: dict[object, bool | None] = {}
        values = {name: None if is_blank(c) else self.changes.read(c) for name, c in cells.items()}
        if values and all(value is DROPPED for value in values.values()):
            return None
        for name, value in values.items():
            if (category := self.changes.renamed(name)) is not DROPPED:
                answer = None if value in (None, DROPPED) else self._answer(name, value)
                both = said.get(category, False), answer  # of categories that are merged
                said[category] = True if True in both else None if None in both else False
        return {"labels": said}

    def _answer(self, category: str, value: object) -> bool:
        number = as_number(str(value))
        if self._threshold is not None and number is not None and number >= 0:
            return number >= self._threshold
        if (answer := as_answer(value)) is not None:
            return answer
        if is_no_answer(value):
            advice = self.changes.dropping(str(value))
        elif number is not None and 0 < number < 1:
            advice = Advice(option="label_threshold", value="0.5")
        else:
            advice = Advice(option="merge_labels" if number is None else "label_threshold")
        raise invalid(f"{quote(category)} must be 1, 0 or blank; it is {quote(value)}", advice)


def _separator_for(sample: Sequence[object], is_plural: bool) -> list[Advice]:
    """Where cells list categories, a blank one says that none applies."""
    labels = {cell for cell in sample if isinstance(cell, str)}
    if joined := joined_label(labels):
        return [Advice(option="label_separator", value=joined[1])]
    found = [mark for mark in "|;," if is_plural and any(mark in label for label in labels)]
    return [Advice(option="label_separator", value=mark) for mark in found[:1]]
