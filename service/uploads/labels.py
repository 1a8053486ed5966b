"""A record's label or labels."""

from collections.abc import Iterator, Sequence
from typing import Any

from probeserve.errors import quote
from probeserve.labels import as_number
from probeserve.types import Advice
from schemas.base import Notice, notice
from schemas.uploads import UploadOptions
from service.uploads.cells import as_answer, as_label, invalid, parse_printed
from service.uploads.columns import ColumnRoles, name_of, words_of
from service.uploads.decimals import Decimals, may_be_number
from service.uploads.label_changes import DROPPED, LabelChanges
from service.uploads.label_doubts import is_no_answer, joined_label
from service.uploads.table import NO_LABEL, READ_NO_LABELS, Record, Table, filled, is_blank
from service.uploads.tags.marks import as_list

Truths = dict[str, object]  # a row's `label` or `labels`, if it has either

_PLURALS = {"labels", "categories", "classes", "topics", "tags"}
_TICKS = ("x", "✓", "✔")
_SET_THRESHOLD = Advice(option="label_threshold")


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
        self.changes = LabelChanges(options)
        self.decimals = Decimals(options, sample, table.delimiter)
        self._num_unknown = 0
        self._negatives = set[float]()  # the first two that the threshold met
        words = [] if self._at is None else words_of(header[self._at])
        has_several = any(len(as_list(cell) or ()) > 1 for cell in sample)
        self._lists_categories = bool(self._separator) or words == ["labels"] or has_several
        is_plural = not _PLURALS.isdisjoint(words)
        merges = _merges_for_ticks(sample, num_cells=len(columns) * len(top))
        self._for_ticks = [self.changes.merging(merges)] if merges else []
        self._for_blanks = [*_separator_for(sample, is_plural), READ_NO_LABELS]

    def read(self, record: Record) -> Truths | None:
        """None for a row that is dropped."""
        if self._categories:
            is_short = len(record.cells) <= min(self._categories.values())
            if is_short and not self.changes.fills_blanks:
                raise invalid("it ends before its labels", *self._for_ticks)
            return self._answers({name: record.cell(at) for name, at in self._categories.items()})
        if self._at is None:
            return {}
        if (cell := record.cell(self._at)) is NO_LABEL:
            return None if self.changes.renamed("-1") is DROPPED else {}
        if self._is_optional and self._is_missing(cell) and not self._separator:
            return {}
        if isinstance(cell := parse_printed(cell), dict):
            return self._answers(cell)
        if self._separator and not isinstance(cell, list):
            parts = cell.split(self._separator) if isinstance(cell, str) else [cell]
            cell = [part for part in parts if not is_blank(part)]
        if isinstance(cell, list):
            kept = [one for one in map(self._changed, cell) if one is not DROPPED]
            is_a_dropped_class = len(cell) == 1 and not kept and not self._lists_categories
            return None if is_a_dropped_class else {"labels": kept}
        if self._is_missing(cell):
            raise invalid("the label is empty", *self._for_ticks, *self._for_blanks)
        return self._one(cell)

    def of_side(self, name: str) -> Truths | None:
        """Of the side of a pair whose column has that name."""
        label = self.changes.renamed(as_label(name))
        return None if label is DROPPED else {"label": label}

    def notices(self) -> Iterator[Notice]:
        yield from self.decimals.notices()
        yield from self.changes.notices()
        if self._num_unknown and self._categories:
            fact = f"{self._num_unknown} rows have a blank label cell, which means unknown"
            message = f"{fact}; write 0 where a category does not apply"
            yield notice("labels_unknown", message, *self._for_ticks)
        if self._negatives == {-1}:
            message = "the threshold was applied to -1 too, which may mean that a row has no label"
            yield notice("labels_unscored", message, self.changes.dropping("-1"))

    def _is_missing(self, cell: object) -> bool:
        return is_blank(cell) and not self.changes.fills_blanks

    def _changed(self, cell: object) -> object:
        """A label, which is empty for a blank, or `DROPPED`."""
        label = "" if is_blank(cell) else as_label(self.decimals.with_point(cell))
        return self.changes.renamed(label)

    def _one(self, cell: object) -> Truths | None:
        if (label := self._changed(cell)) is DROPPED:
            return None
        if self._threshold is None:
            return {"label": label}
        if (passes := self._passes(label)) is None:
            reason = f"a threshold needs numbers, and the label is {quote(label)}"
            raise invalid(reason, self._way_past(label))
        return {"label": str(int(passes))}

    def _answers(self, cells: dict[Any, object]) -> Truths | None:
        said: dict[object, bool | None] = {}
        values = {name: self._changed(cell) for name, cell in cells.items()}
        if values and all(value is DROPPED for value in values.values()):
            return None
        for name, value in values.items():
            if (category := self.changes.renamed(name)) is not DROPPED:
                answer = None if value in ("", DROPPED) else self._answer(name, value)
                both = said.get(category, False), answer  # of categories that are merged
                said[category] = True if True in both else None if None in both else False
        self._num_unknown += None in said.values()
        return {"labels": said}

    def _answer(self, category: str, value: object) -> bool:
        for answer in (self._passes(value), as_answer(value)):
            if answer is not None:
                return answer
        reason = f"{quote(category)} must be 1, 0 or blank; it is {quote(value)}"
        raise invalid(reason, self._way_past(value))

    def _passes(self, value: object) -> bool | None:
        """None without a threshold, or a number."""
        if self._threshold is None or (number := as_number(str(value))) is None:
            return None
        if number < 0 and len(self._negatives) < 2:
            self._negatives.add(number)
        return number >= self._threshold

    def _way_past(self, value: object) -> Advice:
        if is_no_answer(value):
            return self.changes.dropping(str(value))
        if self._for_ticks and str(value).lower() in _TICKS:
            return self._for_ticks[0]
        if (number := as_number(str(value))) is None:
            return Advice(option="decimal_mark" if may_be_number(str(value)) else "merge_labels")
        is_share = 0 < number < 1
        return Advice(option="label_threshold", value="0.5") if is_share else _SET_THRESHOLD


def _merges_for_ticks(sample: Sequence[object], num_cells: int) -> dict[str, str]:
    """Where many cells are blank and all the others say yes, the blank ones say no."""
    written = sorted({str(as_label(cell)) for cell in sample})
    say_yes = all(one.lower() in _TICKS or as_answer(one) for one in written)
    if not (say_yes and 0 < len(sample) <= 0.75 * num_cells):
        return {}
    return {one: "1" for one in written if one != "1"} | {"": "0"}


def _separator_for(sample: Sequence[object], is_plural: bool) -> list[Advice]:
    """Where cells list categories, a blank one says that none applies."""
    labels = {cell for cell in sample if isinstance(cell, str)}
    if joined := joined_label(labels):
        return [Advice(option="label_separator", value=joined[1])]
    found = [mark for mark in "|;," if is_plural and any(mark in label for label in labels)]
    return [Advice(option="label_separator", value=mark) for mark in found[:1]]
