"""The columns that were not read, and which of them the caller may have wanted."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from probeserve.errors import first_of, listed, quote
from probeserve.types import Advice
from schemas.base import Notice, notice
from schemas.uploads import UploadOptions
from service.uploads.cells import is_answer
from service.uploads.columns import ColumnRoles, is_index, name_of, reference_to, simplify
from service.uploads.conversations import is_mostly_text
from service.uploads.label_doubts import is_no_answer
from service.uploads.table import Record, filled, is_blank

_Doubt = tuple[str, list[Advice]]  # with what would settle it

_MAX_ADVISED, _MAX_NAMED = 3, 10
_FEW_VALUES, _MAX_WATCHED = 10, 30


class UnusedColumns:
    """Judged by the first records, but for how many values they have."""

    def __init__(self, header: list[str], roles: ColumnRoles, top: Sequence[Record]) -> None:
        self._header, self._roles, self._top = header, roles, top
        left = sorted(set(range(len(header))) - roles.taken)
        self._positions = [at for at in left if header[at] or filled(top, at)]
        has_names = any(header)  # then a column without one is an index, or padding
        self._telling = [at for at in self._positions if not (has_names and is_index(header[at]))]
        # Of the columns that have had few so far: each value's count.
        self._values = {at: Counter[str]() for at in self._telling[:_MAX_WATCHED]}

    @property
    def names(self) -> list[str]:
        return self._names(self._positions)

    @cached_property
    def other_text_columns(self) -> list[Advice]:
        # A position would also change how the header is found.
        names = [self._header[at] for at in self._texts if self._is_named(at)]
        if self._texts and not names:
            return [Advice(option="text_column")]
        return [Advice(option="text_column", value=name) for name in names[:_MAX_ADVISED]]

    @property
    def tag_columns(self) -> list[Advice]:
        names = self._names(self._roles.unread_tags)
        return [Advice(option="tags_column", value=name) for name in names[:_MAX_ADVISED]]

    def count(self, record: Record) -> None:
        for at, seen in list(self._values.items()):
            if isinstance(cell := record.cell(at), list | dict) or len(seen) > _FEW_VALUES:
                del self._values[at]
            else:
                seen["" if is_blank(cell) else str(cell)[:256]] += 1

    def notices(self, options: UploadOptions, pair: list[Advice]) -> Iterator[Notice]:
        if advice := self.tag_columns:
            names = listed(one["value"] for one in advice)
            message = f"the file was read for its labels, so the tags in {names} were not read"
            yield notice("tags_unread", message, *advice)
        for role in self._roles.guessed:
            name = self._titles([self._roles.single[role]])
            message = f"no column has a usual name for the {role}, so {name} was taken"
            yield notice("column_guessed", message, Advice(option=f"{role}_column"))
        doubts = [*self._about_texts(pair)]
        if options.labelled and self._roles.pair:
            doubts += self._about_few("may say which side is better, or which rows count", [], [])
        elif options.labelled and "tags" not in self._roles.single:
            doubts += self._about_labels(options.labels_optional)
        if doubts:
            message = f"some columns were not read: {'; '.join(doubt for doubt, _ in doubts)}"
            by_option = {one["option"]: one for _, some in doubts for one in some}
            yield notice("columns_ignored", message, *by_option.values())

    def _about_texts(self, pair: list[Advice]) -> Iterator[_Doubt]:
        if self._texts:
            options = ["text_column"] if self._roles.pair else ["text_column", "response_column"]
            advice = [*pair, *(Advice(option=option) for option in options)]
            yield f"there is more text in {self._titles(self._texts)}", advice

    def _about_labels(self, are_optional: bool) -> Iterator[_Doubt]:
        label, one_column = self._roles.single.get("label"), [Advice(option="label_column")]
        has_labels = label is not None or self._roles.categories
        if not (has_labels or are_optional):
            if others := self._holding(lambda _: True):
                yield f"the labels may be in {self._titles(others)}", one_column
            return
        is_yes_or_no = label is None or all(map(_is_vote, filled(self._top, label)))
        answers = self._holding(_is_vote) if has_labels and is_yes_or_no else []
        if answers:
            fact = f"the 0s and 1s in {self._titles(answers)} may be categories"
            yield fact, [Advice(option="label_columns")]
        if plural := [name for name in self.names if simplify(name) == "labels"]:
            yield f"the labels may be in {listed(plural)}", one_column
        if not are_optional:
            effect = "may hold the labels, or say which rows count"
            yield from self._about_few(effect, one_column, answers)
        elif not has_labels:
            yield from self._about_few("could be labels, which are optional here", one_column, [])

    def _about_few(self, effect: str, advice: list[Advice], named: list[int]) -> Iterator[_Doubt]:
        others = (at for at in self._values if at not in (*named, *self._texts))
        few = [at for at in others if _are_few(self._values[at])]
        if shown := [f"{self._titles([at])} ({listed(self._values[at])})" for at in few]:
            yield f"these have few values, so they {effect}: {', '.join(shown)}", advice

    @cached_property
    def _texts(self) -> list[int]:
        return [at for at in self._telling if is_mostly_text(filled(self._top, at))]

    def _holding(self, fits: Callable[[object], bool]) -> list[int]:
        columns = {at: filled(self._top, at) for at in self._telling}
        return [at for at, own in columns.items() if own and all(map(fits, own))]

    def _is_named(self, at: int) -> bool:
        return reference_to(self._header, at) == self._header[at]

    def _titles(self, positions: Sequence[int]) -> str:
        header = self._header
        titles = [quote(header[at]) if header[at] else f"column {at}" for at in positions]
        return first_of(titles[:_MAX_NAMED], len(titles))

    def _names(self, positions: Sequence[int]) -> list[str]:
        return [name_of(self._header, at) for at in positions]


def _is_vote(cell: object) -> bool:
    return is_answer(cell) or is_no_answer(cell)


def _are_few(counts: dict[str, int]) -> bool:
    """A blank is one of them, since a column may mark only some rows."""
    repeats = any(value and count > 1 for value, count in counts.items())
    return 1 < len(counts) <= _FEW_VALUES and repeats
