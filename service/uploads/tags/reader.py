"""A record's tags, in whichever way the file gives them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from probeserve.errors import InvalidInput, quote
from probeserve.option_lists import read_list
from probeserve.types import Advice
from schemas.base import Notice, notice
from schemas.datasets import Row
from schemas.uploads import TagCounting, UploadOptions
from service.uploads.cells import invalid
from service.uploads.columns import ColumnRoles, name_of
from service.uploads.label_changes import DROPPED, LabelChanges
from service.uploads.table import Record, RowCounts, Table, is_blank
from service.uploads.tags.annotations import Annotations
from service.uploads.tags.counting import allowed_by
from service.uploads.tags.doubts import LostReturns, Placed
from service.uploads.tags.marks import as_list, read_marks
from service.uploads.tags.offsets import Measured, OffsetReader, best_counting, measure
from service.uploads.tags.overlaps import without_overlaps
from service.uploads.tags.tokens import as_tokens, locate, read_token_tags
from store.rows import count_tags

Content = str | list[Any]


class TagReader:
    def __init__(
        self, table: Table, roles: ColumnRoles, options: UploadOptions, changes: LabelChanges
    ) -> None:
        header = table.header or []
        self._header, self._options, self._changes = header, options, changes
        self._at, self._tokens = roles.single["tags"], roles.single.get("tokens")
        self._names = read_list(options.tag_names)
        self._annotations = Annotations(header, self._at)
        self._offsets = OffsetReader(next(allowed_by(options)), options)
        self._may_lack_returns = table.format == "xlsx" and not options.tag_text
        self._lost_returns = LostReturns()
        self._placed: list[Placed] = []  # of the latest row
        self._is_merged, self._merged = False, RowCounts()
        self._num_untagged = 0
        self.counts: Counter[str] = Counter()

    def survey(self, records: Iterable[Record], content_of: Callable[[Record], Content]) -> None:
        """Finds how the file counts, from all its quotes: any one may fit in several ways."""
        annotations = Annotations(self._header, self._at)

        def rows() -> Iterator[Measured]:
            for record in records:
                with suppress(InvalidInput):  # it is reported when the rows are read
                    marks = read_marks(as_list(annotations.read(record)) or [], self._names)
                    yield measure(content_of(record), marks)

        self._offsets = OffsetReader(best_counting(rows(), self._options), self._options)

    def cell(self, record: Record) -> object:
        """Or `LEFT_OUT`."""
        return self._annotations.read(record)

    def read(self, record: Record, cell: object, content: Content) -> dict[str, object]:
        """The row's `tags`, unless the cell is blank."""
        self._placed, self._is_merged = [], False
        if is_blank(cell):
            return {}
        if (items := as_list(cell)) is None:
            raise invalid(f"the tags must be a list, written as JSON; they are {quote(cell)}")
        if self._tokens is not None:
            return {"tags": self._changed(self._by_token(record, self._tokens, items, content))}
        self._placed = self._offsets.place(measure(content, read_marks(items, self._names)))
        tags: list[Any] = [
            {"start": start, "end": end, "label": mark.label, **mark.place.as_fields()}
            for mark, _, (start, end) in self._placed
        ]
        tags = self._changed(tags)
        kept = without_overlaps(tags, self._options.tag_overlaps == "merge")
        self._is_merged = len(kept) < len(tags)
        return {"tags": kept if self._is_merged else tags}  # errors name the file's order

    def count(self, record: Record, row: Row) -> None:
        """Of the latest row, if it is kept."""
        self._offsets.count(record.place, self._placed)
        if self._may_lack_returns:
            self._lost_returns.add(record.place, self._placed)
        if self._is_merged:
            self._merged.add(record.place)
        self._num_untagged += row.tags is None
        count_tags(self.counts, (tag.label for tag in row.tags or ()))

    def in_the_files_terms(self, error: InvalidInput) -> InvalidInput:
        own = f"{name_of(self._header, self._at)}["
        return invalid(error.message.replace("tags[", own), *error.advice)

    def counting(self) -> TagCounting | None:
        return self._offsets.summary() if self._tokens is None else None

    def notices(self) -> Iterator[Notice]:
        yield from self._offsets.notices()
        yield from self._lost_returns.notices()
        yield from self._annotations.notices()
        if self._merged.count:
            fact = f"in {self._merged.count} rows, overlapping tags of one label were merged"
            yield notice("tags_merged", f"{fact}: {', '.join(self._merged.examples)}")
        if self._num_untagged:
            fact = f"{self._num_untagged} rows have a label, and a blank in place of their tags"
            yield notice("rows_untagged", f"{fact}; write [] where a text has nothing to tag")

    def _changed(self, tags: list[Any]) -> list[Any]:
        labels = (self._changes.renamed(tag["label"]) for tag in tags)
        pairs = zip(tags, labels, strict=True)
        return [tag | {"label": label} for tag, label in pairs if label is not DROPPED]

    def _by_token(self, record: Record, at: int, tags: list[Any], content: Content) -> list[Any]:
        tokens = as_tokens(record.cell(at))
        places = locate(tokens, content) if tokens and isinstance(content, str) else None
        if places is None:
            advice = Advice(option="text_column", value=name_of(self._header, at))
            raise invalid("its tokens do not spell out its text", advice)
        return read_token_tags(tags, places, self._names)
