"""A project's rows are those of its data sets, end to end."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

from sqlalchemy import select
from sqlalchemy.orm import Session

from store import datasets
from store.tables import RowRecord, SourceRecord

Row = TypeVar("Row")

_ROWS_AT_ONCE = 200


def of(session: Session, project_id: str) -> Sequence[SourceRecord]:
    query = select(SourceRecord).filter_by(project_id=project_id).order_by(SourceRecord.start)
    return session.scalars(query).all()


def first_pool_among(session: Session, dataset_ids: Sequence[str]) -> SourceRecord | None:
    pools = select(SourceRecord).where(SourceRecord.is_pool)
    return session.scalar(pools.where(SourceRecord.dataset_id.in_(dataset_ids)).limit(1))


def count_rows(session: Session, project_id: str) -> int:
    return sum(source.size for source in of(session, project_id))


def content_fields(session: Session, project_id: str) -> list[str]:
    """Those that some row has."""
    ids = [source.dataset_id for source in of(session, project_id)]
    return [name for name in ("text", "messages", "span") if datasets.has_any(session, ids, name)]


def kept_columns(session: Session, project_id: str) -> list[str]:
    records = (datasets.get(session, source.dataset_id) for source in of(session, project_id))
    return datasets.kept_columns(records)


def read_rows(session: Session, project_id: str, rows: Iterable[int]) -> dict[int, RowRecord]:
    wanted, found = sorted(rows), dict[int, RowRecord]()
    for source in of(session, project_id):
        positions = [row - source.start for row in wanted if 0 <= row - source.start < source.size]
        if positions:
            stored = datasets.read_whole(session, source.dataset_id, positions)
            found |= {source.start + record.position: record for record in stored}
    return found


def in_pages(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """Of a size to read at once."""
    remaining = iter(rows)
    while page := list(islice(remaining, _ROWS_AT_ONCE)):
        yield page
