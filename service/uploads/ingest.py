"""A file to rows, with an account of what was read."""

from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import IO

from probeserve.errors import InvalidInput
from probeserve.shapes.omissions import REPLACEMENT, UNSTORABLE
from schemas.base import ErrorDetail
from schemas.datasets import LabelSummary, Preview, Row
from schemas.rows import truth_of
from schemas.settings import Settings
from schemas.uploads import UploadOptions, WhatWasRead
from service.uploads.cells import as_text
from service.uploads.columns import ColumnRoles, name_of
from service.uploads.formats import open_table
from service.uploads.headers import find_header
from service.uploads.protocol import Findings, Respelling
from service.uploads.rows import RowReader
from service.uploads.table import NO_LABEL, Record, Table, check_width, is_blank
from service.uploads.tags.finding import TagFinder
from service.uploads.unused import UnusedColumns
from store.rows import StoredRow, check_num_rows, in_batches, stored_truth

_SAMPLE_RECORDS = 50
_SHOWN_ROWS = 10
_SHOWN_CHARS = 200


def ingest(
    file: IO[bytes],
    filename: str,
    options: UploadOptions,
    settings: Settings,
    send: Callable[[list[StoredRow]], None],
) -> Findings | Preview:
    def read_again() -> Iterator[Record]:
        file.seek(0)  # the first reading keeps its own place
        with open_table(file, filename, options, settings) as table:
            yield from find_header(table, options).records

    with open_table(file, filename, options, settings) as table:
        upload = _Upload(find_header(table, options), read_again, options, settings)
        if options.dry_run:
            return upload.preview()
        for batch in in_batches(upload.rows()):
            send(batch)
        return upload.findings()


class _Upload:
    _reader: RowReader

    def __init__(
        self,
        table: Table,
        read_again: Callable[[], Iterator[Record]],
        options: UploadOptions,
        settings: Settings,
    ) -> None:
        if not table.header:
            raise InvalidInput("no_rows", "the file has no rows", "file")
        check_width(len(table.header), settings.max_columns)
        self._table, self._options, self._settings = table, options, settings
        self._read_again = read_again
        self._header = [_storable(name) for name in table.header]
        self._top = list(islice(table.records, _SAMPLE_RECORDS))
        self._roles = ColumnRoles({}, [], {}, [])

    def rows(self) -> Iterator[Row]:
        finder = TagFinder(self._header, self._top, self._read_again, self._options)
        self._roles = finder.roles()
        unused = UnusedColumns(self._header, self._roles, self._top)
        self._reader = RowReader(self._table, self._roles, unused, self._options, self._settings)
        if "tags" in self._roles.single and finder.has_quotes(self._roles.single["tags"]):
            self._reader.survey(self._read_again())
        yield from self._reader.rows(chain(self._top, self._table.records))

    def findings(self) -> Findings:
        """Once the rows have been read."""
        notices = [*self._table.notices, *self._reader.notices()]
        respelling = self._reader.labels.respelling()
        read = self._read()
        read.offsets = self._reader.tags.counting() if self._reader.tags else None
        return Findings(read=read, warnings=notices, respelling=respelling)

    def preview(self) -> Preview:
        """A refusal is part of it, since the columns and cells are what helps to settle one."""
        positions = range(len(self._header))
        shown = Preview(
            read=self._read(),
            columns=[name_of(self._header, at) for at in positions],
            cells=[[_shown(r.cell(at)) for at in positions] for r in self._top[:_SHOWN_ROWS]],
            rows=[],
            num_rows=0,
            labels=LabelSummary(num_distinct=0, counts={}),
            warnings=self._table.notices,
            error=None,
        )
        try:
            for count, row in enumerate(self.rows(), 1):
                check_num_rows(count, self._settings.max_dataset_rows)
                if count <= _SHOWN_ROWS:
                    shown.rows.append(row)
        except InvalidInput as error:
            return shown.model_copy(update={"read": self._read(), "error": ErrorDetail.of(error)})
        findings = self.findings()
        shown.read = findings.read
        shown.warnings = findings.warnings
        shown.num_rows = self._reader.num_read
        shown.labels = self._reader.summary()
        shown.rows = [_respelled(row, findings.respelling) for row in shown.rows]
        return shown

    def _read(self) -> WhatWasRead:
        roles = self._roles
        columns: dict[str, str | list[str] | None] = {"text": None, "label": None}
        columns |= {role: name_of(self._header, at) for role, at in roles.single.items()}
        for role, several in (("labels", roles.categories), ("span", roles.span.values())):
            if several:
                columns[role] = [name_of(self._header, at) for at in several]
        return WhatWasRead(
            format=self._table.format,
            compression=self._table.compression,
            encoding=self._table.encoding,
            sheet=self._table.sheet,
            columns=columns,
            ignored_columns=UnusedColumns(self._header, roles, self._top).names,
        )


def _respelled(row: Row, respelling: Respelling) -> Row:
    truth = truth_of(row.label, row.labels)
    return row if truth is None else row.model_copy(update=stored_truth(respelling.apply(truth)))


def _shown(cell: object) -> str:
    if is_blank(cell) or cell is NO_LABEL:
        return ""
    return _storable(str(as_text(cell))[:_SHOWN_CHARS])


def _storable(text: str) -> str:
    return UNSTORABLE.sub(REPLACEMENT, text)
