"""Writing a data set of any size, in bounded memory and without holding the database for long."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from pydantic_core import to_json
from sqlalchemy import delete, func, insert, select, text, update
from sqlalchemy.orm import Session

from probeserve.errors import InvalidInput
from probeserve.labels import Truth
from schemas.base import Notice
from schemas.datasets import MAX_KEPT_COLUMNS, Dataset
from schemas.rows import truth_of
from schemas.settings import Settings
from schemas.uploads import WhatWasRead
from store.columns import new_id, utc_now
from store.database import OUTAGES, Database
from store.label_checks import check_labels
from store.rows import ROWS_AT_ONCE, StoredRow, check_num_rows, stored_truth, straddling
from store.tables import DatasetRecord, RowRecord

_ABANDONED_AFTER = timedelta(days=1)
# One statement a batch. Nothing is prepared, for poolers' sake, so each would be planned anew.
_INSERT_FROM_JSON = text(
    "INSERT INTO dataset_rows "
    "SELECT * FROM json_populate_recordset(NULL::dataset_rows, CAST(:rows AS json))"
)


class DatasetWriter:
    """Rows are committed in batches, and nobody sees the data set until `finish`."""

    def __init__(self, database: Database, dataset_id: str, max_rows: int) -> None:
        self._database, self.id, self._max_rows = database, dataset_id, max_rows
        self._is_ours = RowRecord.dataset_id == dataset_id
        self._kept_columns: dict[str, None] = {}
        self.num_rows = 0

    def add(self, batch: list[StoredRow]) -> None:
        check_num_rows(self.num_rows + len(batch), self._max_rows)
        for position, row in enumerate(batch, self.num_rows):
            row.update(dataset_id=self.id, position=position)
            self._kept_columns |= dict.fromkeys(row.get("kept") or ())
        if len(self._kept_columns) > MAX_KEPT_COLUMNS:
            reason = f"the rows' metadata has over {MAX_KEPT_COLUMNS} different keys"
            raise InvalidInput("too_many_columns", reason)
        with self._database.begin() as session:
            if session.get_bind().dialect.name == "postgresql":
                session.execute(_INSERT_FROM_JSON, {"rows": to_json(batch).decode()})
            else:
                session.connection().execute(insert(RowRecord), batch)
        self.num_rows += len(batch)

    def relabel(self, change: Callable[[Truth], Truth]) -> None:
        """One pass over the rows, however many labels change."""
        labels = select(RowRecord.position, RowRecord.label, RowRecord.labels).where(self._is_ours)
        for start in range(0, self.num_rows, ROWS_AT_ONCE):
            page = labels.where(RowRecord.position.between(start, start + ROWS_AT_ONCE - 1))
            with self._database.begin() as session:
                truths = {row.position: truth_of(*row[1:]) for row in session.execute(page)}
                changes = [
                    {"dataset_id": self.id, "position": position, **stored_truth(new)}
                    for position, old in truths.items()
                    if old is not None and (new := change(old)) != old
                ]
                if changes:
                    session.execute(update(RowRecord), changes)

    def finish(self, warnings: Iterable[Notice] = (), read: WhatWasRead | None = None) -> Dataset:
        with self._database.begin() as session:
            self._check_groups(session, is_upload=read is not None)
            labels, doubts = check_labels(session, self.id, is_upload=read is not None)
            record = session.get_one(DatasetRecord, self.id)
            record.num_rows, record.labels = self.num_rows, labels.model_dump()
            record.kept_columns = list(self._kept_columns) or None
            record.read = read.model_dump() if read else None
            record.warnings = [notice.model_dump() for notice in (*warnings, *doubts)]
        return Dataset.model_validate(record)

    def _check_groups(self, session: Session, is_upload: bool) -> None:
        first, last = func.min(RowRecord.split), func.max(RowRecord.split)
        place = func.max(RowRecord.position), func.max(RowRecord.line)
        groups = select(RowRecord.group, first, last, *place)
        is_marked = RowRecord.group.is_not(None) & RowRecord.split.is_not(None)
        groups = groups.where(self._is_ours, is_marked).group_by(RowRecord.group)
        for group, one, other, at, line in session.execute(groups.having(first != last).limit(1)):
            where = f"line {line}" if is_upload else None
            raise straddling(str(group), {str(one), str(other)}, at, where)


@contextmanager
def writing(
    database: Database,
    settings: Settings,
    name: str | None,
    parent: str | None = None,
    project: str | None = None,
    guards: list[str] | None = None,
) -> Iterator[DatasetWriter]:
    """An error inside the block leaves nothing behind."""
    record = DatasetRecord(
        id=new_id("ds"), name=name, parent=parent, project=project, labels={}, warnings=[]
    )
    record.guards = guards or None
    with database.begin() as session:
        session.add(record)
    try:
        yield DatasetWriter(database, record.id, settings.max_dataset_rows)
    except BaseException:
        with suppress(*OUTAGES), database.begin() as session:
            session.execute(delete(DatasetRecord).filter_by(id=record.id))
        raise


def remove_abandoned(session: Session) -> None:
    """Data sets whose server died while it wrote them."""
    old = DatasetRecord.created_at < utc_now() - _ABANDONED_AFTER
    for record in session.scalars(select(DatasetRecord).filter_by(num_rows=None).where(old)).all():
        session.delete(record)
