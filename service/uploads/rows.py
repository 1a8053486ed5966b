"""A table's records to rows. Each is kept, or named in an error or a warning."""

from collections.abc import Iterable, Iterator, Sequence
from operator import eq

from probeserve.errors import InvalidInput, quote
from probeserve.types import Advice
from schemas.base import Notice, notice
from schemas.datasets import LabelSummary, Row, RowOmissions
from schemas.rows import truth_of
from schemas.settings import Settings
from schemas.texts import count_chars, fingerprint
from schemas.uploads import NONE, UploadOptions
from service.uploads.bad_rows import BadRows
from service.uploads.building import RowBuilder, distinct_names
from service.uploads.cells import invalid
from service.uploads.columns import ColumnRoles
from service.uploads.contents import ContentReader
from service.uploads.guesses import Guesses
from service.uploads.label_counts import LabelCounts
from service.uploads.labels import LabelReader, Truths
from service.uploads.table import Record, RowCounts, Table, check_unpacked, is_blank
from service.uploads.tags.annotations import LEFT_OUT
from service.uploads.tags.reader import Content, TagReader
from service.uploads.unused import UnusedColumns
from store.rows import with_tags

_FEW_GROUPS = 10


class RowReader:
    def __init__(
        self,
        table: Table,
        top: Sequence[Record],
        roles: ColumnRoles,
        guesses: Guesses,
        options: UploadOptions,
        settings: Settings,
    ) -> None:
        header = table.header or []
        self._table, self._header, self._roles, self._guesses = table, header, roles, guesses
        self._options, self._settings = options, settings
        self._unused = UnusedColumns(header, roles, top)
        self._contents = ContentReader(header, roles, self._unused, guesses, options)
        self._labels = LabelReader(table, roles, top, options)
        self.decimals, self.counts = self._labels.decimals, LabelCounts(header, roles, options)
        self._changes = self._labels.changes
        self.tags = (
            TagReader(table, roles, options, self._changes) if "tags" in roles.single else None
        )
        self._builder = RowBuilder(header, roles, self._contents, guesses, settings)
        self._sides = distinct_names(header, roles.pair)
        self._omissions, self._bad = RowOmissions(), BadRows(options.on_invalid == "skip")
        # Spreadsheets pad a header with empty cells, under which a stray value is still stray.
        self._width = max((at + 1 for at, name in enumerate(header) if name), default=len(header))
        self._width = max(self._width, max(roles.taken) + 1)
        is_label_settled = options.label_column or options.label_columns or not options.labelled
        self._may_spill = bool(options.text_column and is_label_settled)
        self._num_chars = self.num_read = 0
        self._spilled, self._groups = RowCounts(), set[str | None]()

    def survey(self, records: Iterable[Record]) -> None:
        """A first pass, for a file whose tags quote their text."""
        contents = ContentReader(
            self._header, self._roles, self._unused, self._guesses, self._options
        )

        def content_of(record: Record) -> Content:
            return self._taggable(contents.read(record, self._roles.single.get("response")))

        if self.tags:
            self.tags.survey(records, content_of)

    def rows(self, records: Iterable[Record]) -> Iterator[tuple[Record, Row]]:
        """After a bad one it reads on, so that the refusal can say how many there are."""
        for record in records:
            try:
                rows = self._rows(record)
            except InvalidInput as error:
                self._bad.add(record, self.tags.in_the_files_terms(error) if self.tags else error)
                if self._bad.are_enough_to_refuse:
                    break
                continue
            for row in rows:
                self._count(record, row)
                if not self._bad.spoil_the_file:
                    yield record, row
        left_out = [*self._changes.notices(), *(self.tags.notices() if self.tags else ())]
        self._bad.check(self.num_read, [one.message for one in left_out])

    def summary(self) -> LabelSummary:
        labels = self.counts.summary()
        return with_tags(labels, self.tags.counts) if self.tags else labels

    def notices(self) -> Iterator[Notice]:
        yield from self.counts.notices(self._changes)
        yield from self._labels.notices()
        yield from self.tags.notices() if self.tags else ()
        yield from self._contents.notices()
        yield from self._omissions.notices()
        yield from self._bad.notices()
        if self._spilled.count:
            message = f"{self._spilled.count} rows have cells under no header, which were left out"
            yield notice("cells_ignored", f"{message}: {self._spilled}")
        if self._roles.span:
            message = "the file gives each text's span, so the probe sees only those characters"
            yield notice("spans_read", message, Advice(option="spans", value=False))
        yield from self._about_groups()
        yield from self._unused.notices(self._options, self._guesses.pair())

    def _about_groups(self) -> Iterator[Notice]:
        at, count = self._roles.single.get("group"), len(self._groups - {None})
        is_few = 0 < count < _FEW_GROUPS and self.num_read > 2 * count
        if at is not None and is_few and not self._options.group_column:
            fact = f"{quote(self._header[at])} was read as groups, and there are only {count}"
            effect = "a group is never split, so a job would test on whole groups, or fail"
            if self._options.labels_optional:
                effect = "a threshold or an interval would count each group as one text"
            yield notice(
                "few_groups", f"{fact}; {effect}", Advice(option="group_column", value=NONE)
            )

    def _count(self, record: Record, row: Row) -> None:
        # A workbook stores a repeated text once.
        self._num_chars += count_chars(row.content) + row.num_kept_chars
        check_unpacked(self._num_chars, self._settings.max_unpacked_mb)
        if self._may_spill and self._spills(record, self._width):
            self._spilled.add(record.place)
        if len(self._groups) <= _FEW_GROUPS:
            self._groups.add(row.group)
        self.counts.add(record, truth_of(row.label, row.labels))
        if self.tags:
            self.tags.count(record, row)
        self._unused.count(record)
        self._omissions.add(row)
        self.num_read += 1

    def _spills(self, record: Record, width: int) -> bool:
        return not all(map(is_blank, record.cells[width:]))

    def _rows(self, record: Record) -> list[Row]:
        """Two for a pair, and none for a record that is left out."""
        if record.problem:
            raise invalid(record.problem, *self._table.advice)
        if (tags := self.tags.cell(record) if self.tags else None) is LEFT_OUT:
            return []
        self._check_shape(record)
        if self._roles.pair:
            return self._pair(record)
        content = self._contents.read(record, reply_at := self._roles.single.get("response"))
        truths = self._truths(record, tags, content)
        return [] if truths is None else [self._builder.build(record, reply_at, content, truths)]

    def _check_shape(self, record: Record) -> None:
        if self._spills(record, len(self._header) if self._may_spill else self._width):
            width = f"{len(record.cells)} cells, not {self._width}"
            raise invalid(f"it has {width}, so a quote may be missing", *self._guesses.of_header())
        is_as_wide = len(record.cells) == len(self._header)
        has_own_header = self._table.format != "text"
        if has_own_header and is_as_wide and all(map(eq, record.cells, self._header)):
            raise invalid("it repeats the header")

    def _pair(self, record: Record) -> list[Row]:
        rows = []
        for name, at in self._sides.items():
            truths = self._labels.of_side(name) if self._options.labelled else {}
            if truths is not None:
                content = self._contents.read(record, at)
                rows.append(self._builder.build(record, at, content, truths))
        # From the texts, since a name such as "line 2" would also join the pairs of two files.
        group = "pair " + fingerprint(" ".join(fingerprint(row.content) for row in rows))
        for row in rows:
            row.group = row.group or group
        return rows

    def _truths(self, record: Record, tags: object, content: Content) -> Truths | None:
        """Its labels and its tags. Where a file has both, a row may lack either."""
        try:
            found = self._labels.read(record)
        except InvalidInput as error:
            raise invalid(error.message, *error.advice, *self._unused.tag_columns) from None
        if self.tags and found is not None:
            found |= self.tags.read(record, tags, self._taggable(content))
            if not (found or self._options.labels_optional):
                raise invalid("the tags are blank; write [] if the text has nothing to tag")
        return found

    def _taggable(self, content: Content) -> Content:
        if isinstance(content, str):  # before each of its characters is measured
            self._settings.check_length(content, "text")
        return content
