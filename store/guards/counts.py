"""A guard's checks, counted by their outcome."""

from typing import NamedTuple

from sqlalchemy import func, literal_column, select
from sqlalchemy.orm import Session

from schemas.decisions import Outcome
from store.guards.decisions import outcomes_of
from store.tables import CountRecord


class Count(NamedTuple):
    minute: int  # since 1970, at which its step starts
    outcome: Outcome
    num_checks: int
    num_unlogged: int


def read(session: Session, guard_id: str, minutes: range) -> list[Count]:
    """In order of time. Steps are aligned to the clock, so the first may start before the range."""
    step = (CountRecord.minute // minutes.step * minutes.step).label("step")
    checks, unlogged = func.sum(CountRecord.num_checks), func.sum(CountRecord.num_unlogged)
    query = (
        select(step, CountRecord.outcome_id, checks, unlogged)
        .filter_by(guard_id=guard_id)
        .where(CountRecord.minute >= minutes.start, CountRecord.minute < minutes.stop)
        .group_by(literal_column("step"), CountRecord.outcome_id)
        .having(checks > 0)
        .order_by(literal_column("step"))
    )
    rows = session.execute(query).all()
    outcomes = outcomes_of(session, guard_id)
    return [Count(minute, outcomes[key], *sums) for minute, key, *sums in rows if key in outcomes]
