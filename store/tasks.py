"""A job's work, as tasks that workers claim. The rows are the truth; the broker only wakes workers.

A training job is one task, whose worker may offer `subtasks` of it. A scoring or calibration job is
one for each chunk of rows, then one that concludes. Every change by a worker is guarded by its
claim's token, so a task has one outcome. Where both are locked, the task comes before its job.
"""

import secrets
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, ScalarSelect, delete, select, update
from sqlalchemy.orm import InstrumentedAttribute, Session

from schemas.base import ErrorDetail, Notice
from schemas.jobs import UNFINISHED, JobResult, Progress
from schemas.training_results import TrainResult
from store.columns import DatabaseClock, utc_now
from store.tables import ChunkRecord, JobRecord, Object, TaskRecord

MAX_FAILURES = 3
SUBTASK_KINDS = ("extract", "fit")
POOL_KEY = "crew"  # in a subtask's stored payload
IS_SUBTASK = TaskRecord.kind.in_(SUBTASK_KINDS)

_UNCLAIMED = {"claim_token": None, "lease_ends": None}
_WORKER_LOST = ErrorDetail(
    code="worker_lost",
    message=f"the job's worker died or stopped answering in each of {MAX_FAILURES} tries; "
    "running out of memory is the usual cause",
)


class Chunk(NamedTuple):
    """The payload of a `score_chunk` task."""

    dataset_id: str
    position: int  # of its first row, in the data set
    start: int  # and in the job
    size: int


class Claim(NamedTuple):
    task: TaskRecord
    job_kind: str
    request: Object
    total: int = 0  # of a scoring job, its rows

    @property
    def chunk(self) -> Chunk:
        return Chunk(**self.task.payload or {})

    @property
    def holds(self) -> ColumnElement[bool]:
        return (TaskRecord.id == self.task.id) & (TaskRecord.claim_token == self.task.claim_token)


class ClaimLost(Exception):
    """The task has ended, or has passed to another worker."""


def claim(
    session: Session, models: list[str], lease_seconds: float, pools: Sequence[str] = ()
) -> Claim | None:
    """The lowest ordinal goes first, so a new job waits for just one chunk of a back-fill."""
    is_ours = TaskRecord.model.in_(models)
    is_ours &= ~IS_SUBTASK | TaskRecord.payload[POOL_KEY].as_string().in_(pools)
    following = _first_waiting(is_ours, TaskRecord.ordinal, TaskRecord.job_id)
    taken = _change(
        session,
        TaskRecord.id == following,
        claim_token=secrets.token_hex(16),
        lease_ends=DatabaseClock() + lease_seconds,
        attempts=TaskRecord.attempts + 1,
    )
    if taken and taken[0].ordinal == 0:
        # New jobs may never stop coming, so for each one the oldest job gets a turn.
        oldest = TaskRecord.id == _first_waiting(is_ours, TaskRecord.job_id, TaskRecord.ordinal)
        _change(session, oldest & (TaskRecord.job_id < taken[0].job_id), ordinal=-1)
    if not (job := _job_of(session, taken)):
        return None
    if taken[0].kind not in SUBTASK_KINDS:
        job.status, job.started_at = "running", job.started_at or utc_now()
    job.attempts = max(job.attempts, taken[0].attempts)
    if taken[0].kind == "score_chunk":
        job.progress = job.progress | {"stage": "scoring"}
    return Claim(taken[0], job.kind, job.request, job.progress["total"])


def require(session: Session, held: Claim) -> None:
    """Locks the task, so that the claim cannot be lost before the transaction ends."""
    if session.scalar(select(TaskRecord.id).where(held.holds).with_for_update()) is None:
        raise ClaimLost


def renew(session: Session, held: Claim, lease_seconds: float, progress: Progress | None) -> bool:
    """False once the job has ended, or the task has passed to another worker."""
    job = _job_of(session, _change(session, held.holds, lease_ends=DatabaseClock() + lease_seconds))
    if job and progress:
        job.progress = progress.model_dump()
    return job is not None


def succeed(session: Session, held: Claim, result: JobResult, warnings: list[Notice]) -> bool:
    """Call first in the transaction that saves the job's probes, and save them only on True."""
    if job := _job_of(session, _remove(session, held.holds)):
        job.status, job.finished_at = "succeeded", utc_now()
        job.result = result.model_dump(mode="json")
        job.warnings = [notice.model_dump() for notice in warnings]
        total = len(result.probes) if isinstance(result, TrainResult) else job.progress["total"]
        job.progress = Progress(stage="done", done=total, total=total).model_dump()
    return job is not None


def finish_chunk(session: Session, held: Claim, lines: str, num_cached_tokens: int = 0) -> None:
    if job := _job_of(session, _remove(session, held.holds)):
        chunk = held.chunk
        place = {"job_id": job.id, "start": chunk.start, "size": chunk.size}
        session.add(ChunkRecord(**place, lines=lines, num_cached_tokens=num_cached_tokens))
        job.progress = job.progress | {"done": job.progress["done"] + chunk.size}
        # The job is locked, so of chunks that end together only the last finds no task left.
        if session.scalar(select(TaskRecord.id).filter_by(job_id=job.id).limit(1)) is None:
            job.progress = job.progress | {"stage": "evaluating"}
            session.add(TaskRecord(job_id=job.id, model=job.model, kind="conclude"))


def finish_subtask(session: Session, held: Claim) -> None:
    _remove(session, held.holds)


def fail(session: Session, held: Claim, error: ErrorDetail) -> None:
    """For an error in the input, which another try would only repeat."""
    job = _job_of(session, _remove(session, held.holds))
    if job and held.task.kind not in SUBTASK_KINDS:
        _fail(job, error)


def retry(session: Session, held: Claim, error: ErrorDetail) -> None:
    _release(session, held.holds, error)


def hand_back(session: Session, held: Claim) -> None:
    """For a worker that is shutting down, which is not the job's fault."""
    _release(session, held.holds, None)


def sweep(session: Session) -> list[str]:
    """Frees tasks whose lease has lapsed, and returns the models that have tasks waiting."""
    unlocked = select(TaskRecord.id).with_for_update(skip_locked=True, of=TaskRecord)
    of_ended_jobs = unlocked.join(JobRecord).where(JobRecord.status.not_in(UNFINISHED))
    if ids := session.scalars(of_ended_jobs.limit(5000)).all():
        _remove(session, TaskRecord.id.in_(ids))
    is_lapsed = TaskRecord.lease_ends < DatabaseClock()
    if ids := session.scalars(unlocked.where(is_lapsed)).all():
        _release(session, TaskRecord.id.in_(ids) & is_lapsed, _WORKER_LOST)
    waiting = select(TaskRecord.model).where(TaskRecord.claim_token.is_(None)).distinct()
    return list(session.scalars(waiting))


def release_all(session: Session) -> None:
    """For a server that knows it is the only one: whatever is claimed was its predecessor's."""
    _release(session, TaskRecord.claim_token.is_not(None), _WORKER_LOST)


def _first_waiting(
    which: ColumnElement[bool], *order: InstrumentedAttribute[Any]
) -> ScalarSelect[int]:
    """SQLite drops the FOR UPDATE, and there the single statement is atomic by itself."""
    return (
        select(TaskRecord.id)
        .join(JobRecord)
        .where(which, TaskRecord.claim_token.is_(None))
        .where(JobRecord.status.in_(UNFINISHED))
        .order_by(*order)
        .limit(1)
        .with_for_update(skip_locked=True, of=TaskRecord)
        .correlate(None)
        .scalar_subquery()
    )


def _release(session: Session, which: ColumnElement[bool], error: ErrorDetail | None) -> None:
    _remove(session, which & IS_SUBTASK)  # the job's own worker then does it, and meets any fault
    failures = TaskRecord.failures + int(error is not None)
    released = _change(session, which, failures=failures, **_UNCLAIMED)
    for task in sorted(released, key=lambda task: task.job_id):  # one order, so no deadlock
        if job := _job_of(session, [task]):
            if error and task.failures >= MAX_FAILURES:
                _fail(job, error)
            elif task.kind == "train":
                job.status, job.progress = "queued", Progress(stage="queued").model_dump()


def _fail(job: JobRecord, error: ErrorDetail) -> None:
    job.status, job.finished_at, job.error = "failed", utc_now(), error.model_dump()


def _job_of(session: Session, found: Sequence[TaskRecord]) -> JobRecord | None:
    """The task's job, locked; None if there is no task or the job has ended."""
    query = select(JobRecord).where(JobRecord.status.in_(UNFINISHED)).with_for_update()
    return session.scalar(query.filter_by(id=found[0].job_id)) if found else None


def _change(session: Session, which: ColumnElement[bool], **values: object) -> Sequence[TaskRecord]:
    statement = update(TaskRecord).where(which).values(values).returning(TaskRecord)
    return session.scalars(statement, execution_options={"synchronize_session": False}).all()


def _remove(session: Session, which: ColumnElement[bool]) -> Sequence[TaskRecord]:
    statement = delete(TaskRecord).where(which).returning(TaskRecord)
    return session.scalars(statement, execution_options={"synchronize_session": False}).all()
