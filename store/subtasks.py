"""The subtasks that a training job's worker offers to the others in its pool.

A subtask's outcome goes to the activation cache, and its row only says that it is still to come.
However a helper ends, the row is removed, and the job's worker computes what it does not find.
Each function raises `ClaimLost` once the job's task is no longer the caller's.
"""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from store.columns import DatabaseClock
from store.tables import Object, TaskKind, TaskRecord
from store.tasks import IS_SUBTASK, Claim, require


def offer(session: Session, held: Claim, kind: TaskKind, payloads: Sequence[Object]) -> list[int]:
    """Their ids. They replace any that an earlier try left, and wait for jobs yet to begin."""
    job_id, model = held.task.job_id, held.task.model
    session.execute(delete(TaskRecord).where(_own(session, held)))
    records = [
        TaskRecord(job_id=job_id, model=model, kind=kind, payload=payload, ordinal=at)
        for at, payload in enumerate(payloads, 1)
    ]
    session.add_all(records)
    session.flush()
    return [record.id for record in records]


def still_open(session: Session, held: Claim) -> set[int]:
    return set(session.scalars(select(TaskRecord.id).where(_own(session, held))))


def take_back(session: Session, held: Claim) -> int | None:
    """The first that nobody works on."""
    is_free = TaskRecord.claim_token.is_(None) | (TaskRecord.lease_ends < DatabaseClock())
    first = select(TaskRecord.id).where(_own(session, held), is_free)
    first = first.order_by(TaskRecord.id).limit(1).with_for_update(skip_locked=True)
    taken = delete(TaskRecord).where(TaskRecord.id == first.correlate(None).scalar_subquery())
    options = {"synchronize_session": False}
    return session.scalar(taken.returning(TaskRecord.id), execution_options=options)


def withdraw(session: Session, held: Claim) -> None:
    session.execute(delete(TaskRecord).where(_own(session, held)))


def _own(session: Session, held: Claim) -> ColumnElement[bool]:
    """The subtasks of the job that the caller still holds."""
    require(session, held)
    return IS_SUBTASK & (TaskRecord.job_id == held.task.job_id)
