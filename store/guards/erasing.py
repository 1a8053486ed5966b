"""Deleting decisions, a few at a time, so that nothing else waits long for the database."""

import time
from collections.abc import Mapping

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from schemas.guards import Scalar
from store.columns import minute_of, utc_now
from store.database import Database, empty_journal
from store.guards.decisions import oldest_kept, with_metadata
from store.guards.records import lock_log, policy_of
from store.tables import CountRecord, DecisionRecord, GuardRecord, OutcomeRecord

COUNT_DAYS = 90  # counts hold nothing of a caller's, so they may outlast the decisions
_ROWS_AT_ONCE = 1000
_MINUTES_A_DAY = 1440


def erase_matching(database: Database, guard_id: str, metadata: Mapping[str, Scalar]) -> int:
    total = 0
    while True:
        started = time.monotonic()
        total += (count := _erase_some(database, guard_id, *with_metadata(guard_id, metadata)))
        if count < _ROWS_AT_ONCE:
            return total
        time.sleep(time.monotonic() - started)  # or other writers to SQLite would get no turn


def erase_some_of_log(database: Database, guard_id: str) -> bool:
    """Of a deleted guard. Says whether more is left, as its outcomes show to `expire_some`."""
    if _erase_some(database, guard_id) == _ROWS_AT_ONCE:
        return True
    with database.begin() as session:
        session.execute(delete(CountRecord).filter_by(guard_id=guard_id))
        session.execute(delete(OutcomeRecord).filter_by(guard_id=guard_id))
    return False


def expire_some(database: Database) -> bool:
    """One step for each guard. Says whether more may be due."""
    with database() as session:
        logs = set(session.scalars(select(OutcomeRecord.guard_id).distinct()))
        guards = {guard.id: guard for guard in session.scalars(select(GuardRecord))}
    has_more = [
        _expire_some(database, guards[key]) if key in guards else erase_some_of_log(database, key)
        for key in logs
    ]
    return any(has_more)


def _expire_some(database: Database, guard: GuardRecord) -> bool:
    if _erase_some(database, guard.id, DecisionRecord.id < oldest_kept(guard)) == _ROWS_AT_ONCE:
        return True
    with database.begin() as session:
        _expire_counts(session, guard)
    return False


def _erase_some(database: Database, guard_id: str, *conditions: ColumnElement[bool]) -> int:
    """Looks before it writes, since there is usually nothing, and a write locks all of SQLite."""
    oldest = select(DecisionRecord.id).filter_by(guard_id=guard_id).where(*conditions)
    with database.begin() as session:
        ids = session.scalars(oldest.order_by(DecisionRecord.id).limit(_ROWS_AT_ONCE)).all()
        if ids:
            lock_log(session, guard_id)
            session.connection().execute(delete(DecisionRecord).where(DecisionRecord.id.in_(ids)))
    if ids:
        empty_journal(database)
    return len(ids)


def _expire_counts(session: Session, guard: GuardRecord) -> None:
    """A whole day's at a time, and well after their decisions, which need the outcomes."""
    days = max(policy_of(guard).log.days + 1, COUNT_DAYS)
    first_day = int(minute_of(utc_now()) / _MINUTES_A_DAY - days)
    is_old = (CountRecord.guard_id == guard.id) & (CountRecord.minute < first_day * _MINUTES_A_DAY)
    if session.scalar(select(CountRecord.minute).where(is_old).limit(1)) is None:
        return
    lock_log(session, guard.id)
    session.execute(delete(CountRecord).where(is_old))
    is_counted = select(CountRecord.minute).filter_by(outcome_id=OutcomeRecord.id).exists()
    session.execute(delete(OutcomeRecord).filter_by(guard_id=guard.id).where(~is_counted))
