"""The job state machine. The row is the truth; messages only wake workers.

    queued -> running -> succeeded | failed        queued | running -> cancelled
    running -> queued, when handed back, or on a failure that may pass

Every change by a worker is guarded by its claim's token, so a job has one outcome.
"""

import secrets
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, func, select, update
from sqlalchemy.orm import Session

from schemas.base import Notice
from schemas.errors import Conflict, ErrorDetail, NotFound, quote
from schemas.jobs import UNFINISHED, Progress
from schemas.training import TrainRequest, TrainResult
from store.columns import DatabaseClock, new_id, utc_now
from store.tables import JobRecord

MAX_FAILURES = 3

_UNCLAIMED = {"claim_token": None, "lease_ends": None}
_QUEUED = {"status": "queued", "progress": Progress(stage="queued").model_dump(), **_UNCLAIMED}
_WORKER_LOST = ErrorDetail(
    code="worker_lost",
    message=f"the job's worker died or stopped answering in each of {MAX_FAILURES} tries; "
    "running out of memory is the usual cause",
)


@dataclass(frozen=True)
class Claim:
    job_id: str
    token: str
    request: dict[str, Any]

    @property
    def holds(self) -> ColumnElement[bool]:
        return (JobRecord.id == self.job_id) & (JobRecord.claim_token == self.token)


def submit(session: Session, model: str, request: TrainRequest) -> JobRecord:
    body = request.model_dump(mode="json")
    record = JobRecord(id=new_id("job"), kind="train", model=model, request=body, **_QUEUED)
    session.add(record)
    return record


def get(session: Session, job_id: str) -> JobRecord:
    if record := session.get(JobRecord, job_id):
        return record
    raise NotFound("job_not_found", f"there is no job {quote(job_id)}")


def claim(session: Session, models: list[str], lease_seconds: float) -> Claim | None:
    # SQLite drops the FOR UPDATE, and there the single statement is atomic by itself.
    oldest = (
        select(JobRecord.id)
        .where(JobRecord.status == "queued", JobRecord.model.in_(models))
        .order_by(JobRecord.id)
        .limit(1)
        .with_for_update(skip_locked=True)
        .scalar_subquery()
    )
    token = secrets.token_hex(16)
    row = session.execute(
        update(JobRecord)
        .where(JobRecord.id == oldest)
        .values(
            status="running",
            claim_token=token,
            lease_ends=DatabaseClock() + lease_seconds,
            attempts=JobRecord.attempts + 1,
            started_at=func.coalesce(JobRecord.started_at, utc_now()),
        )
        .returning(JobRecord.id, JobRecord.request)
    ).first()
    return Claim(row.id, token, row.request) if row else None


def renew(session: Session, held: Claim, lease_seconds: float, progress: Progress) -> bool:
    """False once the job is cancelled, or has passed to another worker."""
    lease_ends = DatabaseClock() + lease_seconds
    return _change(session, held.holds, lease_ends=lease_ends, progress=progress.model_dump())


def succeed(session: Session, held: Claim, result: TrainResult, warnings: list[Notice]) -> bool:
    """Call first in the transaction that saves the probes, and save them only on True."""
    count = len(result.probes)
    return _end(
        session,
        held.holds,
        "succeeded",
        result=result.model_dump(mode="json"),
        warnings=[notice.model_dump() for notice in warnings],
        progress=Progress(stage="done", done=count, total=count).model_dump(),
    )


def fail(session: Session, held: Claim, error: ErrorDetail) -> None:
    """For an error in the input, which another try would only repeat."""
    _end(session, held.holds, "failed", error=error.model_dump())


def retry(session: Session, held: Claim, error: ErrorDetail) -> None:
    _count_failure(session, held.holds, error)


def hand_back(session: Session, held: Claim) -> None:
    """For a worker that is shutting down, which is not the job's fault."""
    _change(session, held.holds, **_QUEUED)


def cancel(session: Session, job_id: str) -> JobRecord:
    _end(session, (JobRecord.id == job_id) & JobRecord.status.in_(UNFINISHED), "cancelled")
    record = get(session, job_id)
    if record.status != "cancelled":
        raise Conflict("job_ended", f"job {job_id} has already {record.status}")
    return record


def sweep(session: Session) -> list[str]:
    """Requeues jobs whose lease has lapsed, and returns the models that have jobs waiting."""
    is_lapsed = (JobRecord.status == "running") & (JobRecord.lease_ends < DatabaseClock())
    lapsed = select(JobRecord.id).where(is_lapsed).with_for_update(skip_locked=True)
    if ids := session.scalars(lapsed).all():
        _count_failure(session, JobRecord.id.in_(ids) & is_lapsed, _WORKER_LOST)
    waiting = select(JobRecord.model).where(JobRecord.status == "queued").distinct()
    return list(session.scalars(waiting))


def requeue_running(session: Session) -> None:
    """For a server that knows it is the only one: whatever is running was its predecessor's."""
    _count_failure(session, JobRecord.status == "running", _WORKER_LOST)


def _count_failure(session: Session, which: ColumnElement[bool], error: ErrorDetail) -> None:
    failures = JobRecord.failures + 1
    last_try = which & (failures >= MAX_FAILURES)
    _end(session, last_try, "failed", error=error.model_dump(), failures=failures)
    _change(session, which, failures=failures, **_QUEUED)


def _end(session: Session, which: ColumnElement[bool], status: str, **values: Any) -> bool:
    return _change(session, which, status=status, finished_at=utc_now(), **_UNCLAIMED, **values)


def _change(session: Session, which: ColumnElement[bool], **values: Any) -> bool:
    statement = update(JobRecord).where(which).values(values).returning(JobRecord.id)
    return bool(session.execute(statement, execution_options={"synchronize_session": False}).all())
