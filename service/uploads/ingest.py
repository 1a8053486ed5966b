"""A file to rows, with an account of what was read."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from typing import IO

from probeserve.errors import InvalidInput
from schemas.base import ErrorDetail
from schemas.datasets import LabelSummary, Preview, Row
from schemas.rows import truth_of
from schemas.settings import Settings
from schemas.uploads import UploadOptions, WhatWasRead
from service.uploads.cells import as_written, storable
from service.uploads.columns import ColumnRoles, name_of, with_kept
from service.uploads.formats import open_table
from service.uploads.guesses import Guesses
from service.uploads.headers import find_header
from service.uploads.paths import check_paths, other_paths, with_paths
from service.uploads.protocol import Findings, Respelling
from service.uploads.rehearsal import Rehearsal
from service.uploads.rows import RowReader
from service.uploads.table import Record, Table, check_width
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
    opened = partial(_open, file, filename, options, settings)

    def read_again() -> Iterator[Record]:
        file.seek(0)  # the first reading keeps its own place
        with opened() as table:
            yield from table.records

    with opened() as table:
        upload = _Upload(table, read_again, options, settings)
        if options.dry_run:
            return upload.preview()
        for batch in in_batches(row for _, row in upload.rows()):
            send(batch)
        return upload.findings()


@contextmanager
def _open(
    file: IO[bytes], name: str, options: UploadOptions, settings: Settings
) -> Iterator[Table]:
    with open_table(file, name, options, settings) as table:
        yield with_paths(find_header(table, options), options)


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
        self._header = [storable(name) for name in table.header]
        self._top = list(islice(table.records, _SAMPLE_RECORDS))
        self._roles = ColumnRoles({}, [], {}, [])

    def rows(self) -> Iterator[tuple[Record, Row]]:
        table, top = self._table, self._top
        check_paths(table, self._all_records)
        guesses = Guesses(table, top, self._options)
        try:
            finder = TagFinder(self._header, top, self._read_again, guesses.options())
            roles = guesses.checked(finder.roles())
        except InvalidInput as error:
            raise guesses.with_advice(error) from None
        self._roles = with_kept(self._header, roles, self._options)
        self._reader = RowReader(table, top, self._roles, guesses, self._options, self._settings)
        if "tags" in roles.single and finder.has_quotes(roles.single["tags"]):
            self._reader.survey(self._read_again())
        yield from self._reader.rows(chain(top, table.records))

    def findings(self) -> Findings:
        """Once the rows have been read."""
        notices = [*self._table.notices, *self._reader.notices()]
        read = self._read()
        read.offsets = self._reader.tags.counting() if self._reader.tags else None
        read.decimal_mark = self._reader.decimals.mark
        return Findings(read=read, warnings=notices, respelling=self._reader.counts.respelling())

    def preview(self) -> Preview:
        """A refusal is part of it, since the columns and cells are what helps to settle one."""
        rows, rehearsal = [], Rehearsal(self._options, self._settings)
        try:
            for count, (record, row) in enumerate(self.rows(), 1):
                check_num_rows(count, self._settings.max_dataset_rows)
                rehearsal.add(record, row)
                if count <= _SHOWN_ROWS:
                    rows.append(row)
        except InvalidInput as error:
            return self._layout().model_copy(update={"rows": rows, "error": ErrorDetail.of(error)})
        findings, shown = self.findings(), self._layout()
        shown.read, shown.warnings = findings.read, findings.warnings
        shown.num_rows, shown.labels = self._reader.num_read, self._reader.summary()
        shown.rows = [_respelled(row, findings.respelling) for row in rows]
        if obstacle := rehearsal.training_error(findings):
            shown.training_error = ErrorDetail.of(obstacle)
        return shown

    def _all_records(self) -> Iterator[Record]:
        """The file is read again only if the first ones do not do."""
        return chain(self._top, self._read_again())

    def _layout(self) -> Preview:
        """As much of a preview as needs no row."""
        positions, first = range(len(self._header)), self._top[:_SHOWN_ROWS]
        roles = dict.fromkeys(self._roles.kept, "metadata")
        roles |= {at: role for role, own in reversed(self._roles.by_role.items()) for at in own}
        return Preview(
            read=self._read(),
            columns=[name_of(self._header, at) for at in positions],
            roles=list(map(roles.get, positions)),
            paths=list(map(storable, other_paths(self._table, first))),
            cells=[[as_written(r.cell(at))[:_SHOWN_CHARS] for at in positions] for r in first],
            rows=[],
            num_rows=0,
            labels=LabelSummary(num_distinct=0, counts={}),
            warnings=self._table.notices,
            error=None,
            training_error=None,
        )

    def _read(self) -> WhatWasRead:
        roles, table = self._roles, self._table
        columns: dict[str, str | list[str] | None] = {"text": None, "label": None}
        for role, own in (roles.by_role | {"metadata": roles.kept}).items():
            if names := [name_of(self._header, at) for at in own]:
                columns[role] = names[0] if role in roles.single else names
        return WhatWasRead(
            format=table.format,
            compression=table.compression,
            encoding=table.encoding,
            sheet=table.sheet,
            delimiter=table.delimiter,
            quotes=table.quotes,
            header_line=table.header_line,
            columns=columns,
            ignored_columns=UnusedColumns(self._header, roles, self._top).names,
        )


def _respelled(row: Row, respelling: Respelling) -> Row:
    truth = truth_of(row.label, row.labels)
    return row if truth is None else row.model_copy(update=stored_truth(respelling.apply(truth)))
