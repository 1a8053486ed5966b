"""What a revision keeps of the data sets before it, so that it needs none of them to be split.

A data set with no stored lineage is a first generation, and its rows are its lineage.
"""

from collections.abc import Iterable, Iterator
from itertools import count, islice
from typing import Any

from sqlalchemy import func, insert, select
from sqlalchemy.orm import Session

from schemas.rows import Lineage, LineageEntry, RowFacts
from store.database import Database
from store.rows import ROWS_AT_ONCE
from store.tables import LineageRecord


def size(session: Session, dataset_id: str) -> int:
    """0 if none is stored."""
    total = select(func.sum(LineageRecord.size)).where(LineageRecord.dataset_id == dataset_id)
    return int(session.scalar(total) or 0)


def read(session: Session, dataset_id: str) -> Lineage:
    chunks = select(LineageRecord.entries).filter_by(dataset_id=dataset_id)
    in_order = session.scalars(chunks.order_by(LineageRecord.ordinal))
    return [_entry(*stored) for chunk in in_order for stored in chunk]


def stream(database: Database, dataset_id: str) -> Iterator[LineageEntry]:
    for ordinal in count():
        with database() as session:
            chunk = session.get(LineageRecord, (dataset_id, ordinal))
        if chunk is None:
            return
        yield from (_entry(*stored) for stored in chunk.entries)


def write(database: Database, dataset_id: str, entries: Iterable[LineageEntry]) -> None:
    stored = ([entry.generation, entry.is_kept, *entry.facts] for entry in entries)
    for ordinal, chunk in enumerate(iter(lambda: list(islice(stored, ROWS_AT_ONCE)), [])):
        place = {"dataset_id": dataset_id, "ordinal": ordinal, "size": len(chunk)}
        with database.begin() as session:
            session.execute(insert(LineageRecord), place | {"entries": chunk})


def _entry(generation: int, is_kept: bool, *facts: Any) -> LineageEntry:
    return LineageEntry(RowFacts(*facts), generation, is_kept)
