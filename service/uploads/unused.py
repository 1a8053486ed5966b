"""The columns that were not read, and which of them the caller may have wanted."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from probeserve.errors import quote
from probeserve.types import Advice
from schemas.base import Notice, notice
from schemas.uploads import UploadOptions
from service.uploads.cells import is_answer
from service.uploads.columns import ColumnRoles, is_index, name_of, position_of, simplify
from service.uploads.conversations import is_conversation
from service.uploads.table import Record, is_blank, is_prose

_MAX_ADVISED = 3


class UnusedColumns:
    """Judged by the first records."""

    def __init__(self, header: list[str], roles: ColumnRoles, top: Sequence[Record]) -> None:
        self._header, self._roles, self._top = header, roles, top
        left = sorted(set(range(len(header))) - roles.taken)
        self._positions = [at for at in left if header[at] or self._cells(at)]

    @property
    def names(self) -> list[str]:
        return [name_of(self._header, at) for at in self._positions]

    @cached_property
    def other_text_columns(self) -> list[Advice]:
        # A name that is a number, or that two columns share, would not choose this column.
        names = [n for n in self._texts() if position_of(n) is None and self._header.count(n) == 1]
        if self._texts() and not names:
            return [Advice(option="text_column")]
        return [Advice(option="text_column", value=name) for name in names[:_MAX_ADVISED]]

    @property
    def tag_columns(self) -> list[Advice]:
        names = [name_of(self._header, at) for at in self._roles.unread_tags]
        return [Advice(option="tags_column", value=name) for name in names[:_MAX_ADVISED]]

    def notices(self, options: UploadOptions) -> Iterator[Notice]:
        if advice := self.tag_columns:
            names = quote([one["value"] for one in advice])
            message = f"the file was read for its labels, so the tags in {names} were not read"
            yield notice("tags_unread", message, *advice)
        for role in self._roles.guessed:
            name = quote(self._header[self._roles.single[role]])
            message = f"no column has a usual name for the {role}, so {name} was taken"
            yield notice("column_guessed", message, Advice(option=f"{role}_column"))
        needs_labels = options.labelled and "tags" not in self._roles.single
        doubts = dict(self._about_labels()) if needs_labels else {}
        if texts := self._texts():
            doubts = {f"{quote(texts)} also hold text": ["text_column", "response_column"]} | doubts
        if doubts:
            message = f"some columns were not read: {'; '.join(doubts)}"
            advice = [Advice(option=option) for some in doubts.values() for option in some]
            yield notice("columns_ignored", message, *advice)

    def _texts(self) -> list[str]:
        return self._holding(lambda cell: is_prose(cell) or is_conversation(cell), share=0.5)

    def _about_labels(self) -> Iterator[tuple[str, list[str]]]:
        """Each doubt, with the options that would settle it."""
        label = self._roles.single.get("label")
        if label is None and not self._roles.categories:
            if others := self._holding(lambda _: True, share=1):
                yield f"{quote(others)} may hold the labels", ["label_column"]
            return
        is_yes_or_no = label is None or all(map(is_answer, self._cells(label)))
        if is_yes_or_no and (answers := self._holding(is_answer, share=1)):
            yield f"{quote(answers)} hold 0 or 1, so they may be categories", ["label_columns"]
        if plural := [name for name in self.names if simplify(name) == "labels"]:
            yield f"{quote(plural)} may hold the labels", ["label_column"]

    def _holding(self, fits: Callable[[object], bool], share: float) -> list[str]:
        has_names = any(self._header)  # then a column without one is an index, or padding
        found = []
        for at in self._positions:
            cells = [] if has_names and is_index(self._header[at]) else self._cells(at)
            if cells and sum(map(fits, cells)) >= share * len(cells):
                found.append(name_of(self._header, at))
        return found

    def _cells(self, at: int) -> list[object]:
        return [cell for record in self._top if not is_blank(cell := record.cell(at))]
