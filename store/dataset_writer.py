"""Writing a data set of any size, in bounded memory and without holding the database for long."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta

from pydantic_core import to_json
from sqlalchemy import Text, cast, delete, func, insert, select, text, update
from sqlalchemy.orm import Session

from probeserve.errors import InvalidInput, quote
from schemas.base import Notice
from schemas.datasets import Dataset, LabelSummary
from schemas.settings import Settings
from store.columns import new_id, utc_now
from store.database import OUTAGES, Database
from store.datasets import conflict_warning, spelling_warnings
from store.rows import ROWS_AT_ONCE, StoredRow
from store.tables import DatasetRecord, RowRecord

_MAX_COUNTS = 100
_MAX_SPELLINGS = 10_000
_ABANDONED_AFTER = timedelta(days=1)
# One statement a batch. Nothing is prepared, for poolers' sake, so each would be planned anew.
_INSERT_FROM_JSON = text(
    "INSERT INTO dataset_rows "
    "SELECT * FROM json_populate_recordset(NULL::dataset_rows, CAST(:rows AS json))"
)


class DatasetWriter:
    """Rows are committed in batches, and nobody sees the data set until `finish`."""

    def __init__(self, database: Database, dataset_id: str, max_rows: int) -> None:
        self._database, self._id, self._max_rows = database, dataset_id, max_rows
        self._is_ours = RowRecord.dataset_id == dataset_id
        self.num_rows = 0

    def add(self, batch: list[StoredRow]) -> None:
        if self.num_rows + len(batch) > self._max_rows:
            reason = f"a data set holds at most {self._max_rows} rows; received more"
            raise InvalidInput("too_many_rows", reason)
        for position, row in enumerate(batch, self.num_rows):
            row.update(dataset_id=self._id, position=position)
        with self._database.begin() as session:
            if session.get_bind().dialect.name == "postgresql":
                session.execute(_INSERT_FROM_JSON, {"rows": to_json(batch).decode()})
            else:
                session.connection().execute(insert(RowRecord), batch)
        self.num_rows += len(batch)

    def relabel(self, replacements: Mapping[str, str]) -> None:
        """One pass over the rows, however many labels change."""
        labels = select(RowRecord.position, RowRecord.label).where(self._is_ours)
        for start in range(0, self.num_rows if replacements else 0, ROWS_AT_ONCE):
            page = labels.where(RowRecord.position.between(start, start + ROWS_AT_ONCE - 1))
            with self._database.begin() as session:
                changes = [
                    {"dataset_id": self._id, "position": position, "label": replacements[label]}
                    for position, label in session.execute(page)
                    if label and label in replacements
                ]
                if changes:
                    session.execute(update(RowRecord), changes)

    def finish(self, warnings: Iterable[Notice] = ()) -> Dataset:
        with self._database.begin() as session:
            self._check_groups(session)
            labels, spellings = self._count_labels(session)
            notices = [*warnings, *conflict_warning(self._conflicting(session)), *spellings]
            record = session.get_one(DatasetRecord, self._id)
            record.num_rows, record.labels = self.num_rows, labels.model_dump()
            record.warnings = [notice.model_dump() for notice in notices]
        return Dataset.model_validate(record)

    def _count_labels(self, session: Session) -> tuple[LabelSummary, list[Notice]]:
        labelled = select(RowRecord.label, func.count()).where(self._is_ours)
        labelled = labelled.where(RowRecord.label.is_not(None)).group_by(RowRecord.label)
        commonest = labelled.order_by(func.count().desc(), func.min(RowRecord.position))
        counts = [(str(label), n) for label, n in session.execute(commonest.limit(_MAX_SPELLINGS))]
        distinct = session.scalar(select(func.count()).select_from(labelled.subquery())) or 0
        summary = LabelSummary(num_distinct=distinct, counts=dict(counts[:_MAX_COUNTS]))
        return summary, list(spelling_warnings(label for label, _ in counts))

    def _conflicting(self, session: Session) -> list[int]:
        by_text = RowRecord.fingerprint, cast(RowRecord.span, Text)  # spans may differ in label
        texts = select(RowRecord.fingerprint).where(self._is_ours).group_by(*by_text)
        texts = texts.having(func.min(RowRecord.label) != func.max(RowRecord.label))
        if not session.scalar(texts.limit(1)):
            return []
        low, high = (f(RowRecord.label).over(partition_by=by_text) for f in (func.min, func.max))
        differ = low != high
        rows = select(RowRecord.position, differ.label("differ")).where(self._is_ours).subquery()
        return sorted(session.scalars(select(rows.c.position).where(rows.c.differ)))

    def _check_groups(self, session: Session) -> None:
        first, last = func.min(RowRecord.split), func.max(RowRecord.split)
        groups = select(RowRecord.group, first, last, func.max(RowRecord.position))
        is_marked = RowRecord.group.is_not(None) & RowRecord.split.is_not(None)
        groups = groups.where(self._is_ours, is_marked).group_by(RowRecord.group)
        for group, one, other, at in session.execute(groups.having(first != last).limit(1)):
            reason = f"group {quote(group)} has rows in both {one} and {other}"
            raise InvalidInput("group_straddles_split", reason).at(f"rows[{at}].split")


@contextmanager
def writing(
    database: Database, settings: Settings, name: str | None, parent: str | None = None
) -> Iterator[DatasetWriter]:
    """An error inside the block leaves nothing behind."""
    record = DatasetRecord(id=new_id("ds"), name=name, parent=parent, labels={}, warnings=[])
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
