"""A table's records to rows. Each is kept, or named in an error or a warning."""

from collections.abc import Iterable, Iterator
from operator import eq

from pydantic import ValidationError

from probeserve.errors import InvalidInput, quote
from probeserve.types import Advice
from schemas.base import Notice, notice
from schemas.datasets import LabelSummary, Row, RowOmissions
from schemas.rows import truth_of
from schemas.settings import Settings
from schemas.texts import count_chars
from schemas.uploads import UploadOptions
from service.uploads.cells import as_name, as_offset, as_split, as_text, invalid
from service.uploads.columns import ColumnRoles
from service.uploads.conversations import ConversationReader
from service.uploads.labels import LabelReader
from service.uploads.table import Record, RowCounts, Table, check_unpacked, is_blank
from service.uploads.tags.annotations import LEFT_OUT
from service.uploads.tags.reader import Content, TagReader
from service.uploads.tags.tokens import as_tokens, joined
from service.uploads.unused import UnusedColumns
from store.rows import with_tags

_SKIP_BAD_ROWS = Advice(option="on_invalid", value="skip")


class RowReader:
    def __init__(
        self,
        table: Table,
        roles: ColumnRoles,
        unused: UnusedColumns,
        options: UploadOptions,
        settings: Settings,
    ) -> None:
        header = table.header or []
        self._may_repeat_header = table.format != "text"  # there, the header is ours
        self._header, self._roles, self._options, self._settings = header, roles, options, settings
        self._unused = unused
        self.labels = LabelReader(header, roles, options)
        self.tags = TagReader(table, roles, options) if "tags" in roles.single else None
        self._joins_tokens = roles.single.get("tokens") == roles.single["text"]
        self._conversations = ConversationReader()
        self._omissions = RowOmissions()
        # Spreadsheets pad a header with empty cells, under which a stray value is still stray.
        self._width = max((at + 1 for at, name in enumerate(header) if name), default=len(header))
        self._width = max(self._width, max(roles.taken) + 1)
        is_label_settled = options.label_column or options.label_columns or not options.labelled
        self._may_spill = bool(options.text_column and is_label_settled)
        self._num_chars = self.num_read = 0
        self._skipped, self._spilled = RowCounts(), RowCounts()

    def survey(self, records: Iterable[Record]) -> None:
        """A first pass, for a file whose tags quote their text."""

        def content_of(record: Record) -> Content:
            return self._taggable(self._content(self._cells(record), ConversationReader()))

        if self.tags:
            self.tags.survey(records, content_of)

    def rows(self, records: Iterable[Record]) -> Iterator[Row]:
        advice: list[Advice] = []
        for record in records:
            tags = self.tags.cell(record) if self.tags and not record.problem else None
            if tags is LEFT_OUT:
                continue
            try:
                row = self._row(record, tags)
            except InvalidInput as error:
                reason = f"{record.place}: {error.message}"
                advice = advice or error.advice
                if self._options.on_invalid == "error":
                    advice.append(_SKIP_BAD_ROWS)
                    raise InvalidInput("row_invalid", reason, "file", advice) from None
                self._skipped.add(reason)
                continue
            self._num_chars += count_chars(row.content)  # a workbook stores a repeated text once
            check_unpacked(self._num_chars, self._settings.max_unpacked_mb)
            if self._may_spill and self._spills(record, self._width):
                self._spilled.add(record.place)
            self.labels.count(truth_of(row.label, row.labels))
            if self.tags:
                self.tags.count(record, row)
            self._omissions.add(row)
            self.num_read += 1
            yield row
        if not self.num_read:
            left_out = [one.message for one in self.tags.notices()] if self.tags else []
            causes = [*self._skipped.examples, *left_out]
            reason = "; ".join(["the file has no usable rows", *causes[:1]])
            raise InvalidInput("no_rows", reason, "file", advice)

    def summary(self) -> LabelSummary:
        labels = self.labels.summary()
        return with_tags(labels, self.tags.counts) if self.tags else labels

    def notices(self) -> Iterator[Notice]:
        yield from self.labels.notices()
        yield from self.tags.notices() if self.tags else ()
        if self._joins_tokens:
            message = "each text is its tokens joined by spaces, so its spacing may be unusual"
            yield notice("tokens_joined", message)
        yield from self._omissions.notices()
        yield from self._conversations.notices()
        if self._skipped.count:
            message = f"skipped {self._skipped.count} of the rows"
            yield notice("rows_skipped", f"{message}: {'; '.join(self._skipped.examples)}")
        if self._spilled.count:
            message = f"{self._spilled.count} rows have cells under no header, which were left out"
            yield notice("cells_ignored", f"{message}: {', '.join(self._spilled.examples)}")
        if self._roles.span:
            message = "the file gives each text's span, so the probe sees only those characters"
            yield notice("spans_read", f"{message}; rename the span columns to use whole texts")
        yield from self._unused.notices(self._options)

    def _spills(self, record: Record, width: int) -> bool:
        return not all(map(is_blank, record.cells[width:]))

    def _row(self, record: Record, tags: object) -> Row:
        if record.problem:
            raise invalid(record.problem)
        if self._spills(record, len(self._header) if self._may_spill else self._width):
            width = f"{len(record.cells)} cells, not {self._width}"
            raise invalid(f"it has {width}, so a quote may be missing")
        is_as_wide = len(record.cells) == len(self._header)
        if self._may_repeat_header and is_as_wide and all(map(eq, record.cells, self._header)):
            raise invalid("it repeats the header")

        cells = self._cells(record)
        content = self._content(cells, self._conversations)
        values = {"messages" if isinstance(content, list) else "text": content}
        values |= self._truths(record, tags, content)
        values |= {role: as_name(cells[role]) for role in ("id", "group") if role in cells}
        if "split" in cells:
            values["split"] = as_split(cells["split"]) or cells["split"]
        parts = {part: record.cell(at) for part, at in self._roles.span.items()}
        if span := {part: as_offset(cell) for part, cell in parts.items() if not is_blank(cell)}:
            values["span"] = span
        try:
            row = Row.model_validate(values, context=self._settings)
        except ValidationError as error:
            first = error.errors()[0]
            path = ".".join(map(str, first["loc"]))
            raise invalid(": ".join(filter(None, [path, first["msg"]]))) from None
        self._settings.check_length(row.content, "text")
        return row

    def _truths(self, record: Record, tags: object, content: object) -> dict[str, object]:
        """Its labels and its tags. Where a file has both, a row may lack either."""
        try:
            found = self.labels.read(record)
        except InvalidInput as error:
            raise invalid(error.message, *error.advice, *self._unused.tag_columns) from None
        if self.tags:
            found |= self.tags.read(record, tags, self._taggable(content))
            if not found:
                raise invalid("the tags are blank; write [] if the text has nothing to tag")
        return found

    def _taggable(self, content: object) -> Content:
        if not isinstance(content, str | list):
            raise invalid(f"the text must be a string; it is {quote(content)}")
        if isinstance(content, str):  # before each of its characters is measured
            self._settings.check_length(content, "text")
        return content

    def _cells(self, record: Record) -> dict[str, object]:
        cells = {role: record.cell(at) for role, at in self._roles.single.items()}
        return {role: cell for role, cell in cells.items() if not is_blank(cell)}

    def _content(self, cells: dict[str, object], conversations: ConversationReader) -> object:
        if "text" not in cells:
            raise invalid("the text is empty", *self._unused.other_text_columns)
        if "response" in self._roles.single and "response" not in cells:
            raise invalid("the response is empty")
        if self._joins_tokens:
            if not (tokens := as_tokens(cells["text"])):
                raise invalid(f"the tokens must be a list of strings: {quote(cells['text'])}")
            cells = cells | {"text": joined(tokens)}
        content = conversations.read(as_text(cells["text"]))
        if "response" in cells:
            reply = conversations.read(as_text(cells["response"]))
            content = _as_turns(content, "user") + _as_turns(reply, "assistant")
        return content


def _as_turns(content: object, role: str) -> list[object]:
    return content if isinstance(content, list) else [{"role": role, "content": content}]
