"""Jobs as callers submit, cancel and delete them. What workers do to them is in `tasks`."""

from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate

from sqlalchemy import delete, insert, select, update
from sqlalchemy.orm import Session

from probeserve.errors import Conflict, NotFound, quote
from schemas.jobs import UNFINISHED, ChunkedRequest, JobRequest, Progress
from schemas.training import TrainRequest
from store import aliases, datasets, probes
from store.columns import new_id, utc_now
from store.tables import (
    DatasetRecord,
    InputRecord,
    JobRecord,
    ProbeRecord,
    SourceRecord,
    TaskRecord,
)
from store.tasks import Chunk


def submit_training(session: Session, request: TrainRequest, key: str | None = None) -> JobRecord:
    inputs = {name: name for name in request.datasets_by_field.values()}
    job = _add(session, str(request.model), request, inputs, key)
    session.add(TaskRecord(job_id=job.id, model=job.model, kind="train"))
    return job


def submit_scoring(
    session: Session,
    request: ChunkedRequest,
    model: str,
    probe_ids: Mapping[str, str],
    records: Sequence[DatasetRecord],
    chunk_rows: int,
    key: str | None = None,
    chunk_sizes: Mapping[str, Sequence[int]] | None = None,
) -> JobRecord:
    """`chunk_sizes`, by data set, take the place of `chunk_rows`. An empty list makes no chunk."""
    inputs = {**probe_ids, **{dataset.id: dataset.id for dataset in records}}
    job = _add(session, model, request, inputs, key)
    chunks, total = [], 0
    for dataset in records:
        num_rows = dataset.num_rows or 0
        even = (min(chunk_rows, num_rows - start) for start in range(0, num_rows, chunk_rows))
        sizes = list(even) if chunk_sizes is None else chunk_sizes[dataset.id]
        for position, size in zip(accumulate(sizes, initial=0), sizes, strict=False):
            chunks.append(Chunk(dataset.id, position, total + position, size))
        total += num_rows
    job.progress = job.progress | {"total": total}
    if not chunks:  # a stated threshold, or one for a recall
        session.add(TaskRecord(job_id=job.id, model=model, kind="conclude"))
        return job
    task = insert(TaskRecord).values(job_id=job.id, model=model, kind="score_chunk")
    session.execute(task, [{"ordinal": at, "payload": c._asdict()} for at, c in enumerate(chunks)])
    return job


def _add(
    session: Session, model: str, request: JobRequest, inputs: Mapping[str, str], key: str | None
) -> JobRecord:
    job = JobRecord(
        id=new_id("job"),
        kind=request.kind,
        model=model,
        status="queued",
        progress=Progress(stage="queued").model_dump(),
        request=request.model_dump(mode="json"),
        idempotency_key=key,
    )
    if alias := job.request.get("alias"):
        # A job that reads its own alias has looked it up already, and it may have moved since.
        job.expected_probe = inputs.get(alias) or aliases.target(session, alias)
    session.add(job)
    session.flush()
    _hold(session, set(inputs.values()))
    session.add_all(InputRecord(job_id=job.id, name=n, target=t) for n, t in inputs.items())
    return job


def _hold(session: Session, targets: set[str]) -> None:
    """Until the commit, nobody can delete them. On SQLite the job's own insert is the lock."""
    for table in (DatasetRecord, ProbeRecord):
        held = select(table.id).where(table.id.in_(targets)).with_for_update(read=True)
        targets = targets - set(session.scalars(held))
    for gone in targets:
        raise probes.not_found(gone) if gone.startswith("probe_") else datasets.not_found(gone)


def with_key(session: Session, key: str | None) -> JobRecord | None:
    return session.scalar(select(JobRecord).filter_by(idempotency_key=key)) if key else None


def find_repeated(session: Session, key: str | None, request: JobRequest) -> JobRecord | None:
    """The job that was submitted with this idempotency key before."""
    job = with_key(session, key)
    if job and isinstance(request, TrainRequest) and "extras" not in job.request:
        request = request.without_extras()  # as 0.1.0 understood it
    if job and (job.kind != request.kind or not _asks_the_same(job, request)):
        raise key_reused(job)
    return job


def key_reused(job: JobRecord) -> Conflict:
    reason = f"this Idempotency-Key belongs to {job.id}, which was a different request"
    return Conflict("idempotency_key_reused", reason)


def _asks_the_same(job: JobRecord, request: JobRequest) -> bool:
    derived = {"num_extra_specs"}  # which 0.2.0 did not record
    stored = type(request).model_validate(job.request)
    return stored.model_dump(exclude=derived) == request.model_dump(exclude=derived)


def get(session: Session, job_id: str) -> JobRecord:
    if record := session.get(JobRecord, job_id):
        return record
    raise NotFound("job_not_found", f"there is no job {quote(job_id)}")


def resolved(session: Session, job_id: str) -> dict[str, str]:
    """What each name in the job's request meant when it was submitted."""
    return {r.name: r.target for r in session.scalars(select(InputRecord).filter_by(job_id=job_id))}


def unfinished_among(session: Session, job_ids: Collection[str]) -> set[str]:
    among = select(JobRecord.id).where(JobRecord.id.in_(job_ids))
    return set(session.scalars(among.where(JobRecord.status.in_(UNFINISHED))))


def delete_input(
    session: Session, table: type[DatasetRecord | ProbeRecord], target: str, code: str
) -> None:
    """Refused while a job or a project needs it. A submission may slip in, so we look twice."""
    _refuse_if_needed(session, target, code)
    is_in_a_project = select(SourceRecord.start).filter_by(dataset_id=target).exists()
    session.execute(delete(table).filter_by(id=target).where(~is_in_a_project))
    _refuse_if_needed(session, target, code)


def _refuse_if_needed(session: Session, target: str, code: str) -> None:
    users = select(JobRecord.id).join(InputRecord).filter_by(target=target)
    if job_id := session.scalar(users.where(JobRecord.status.in_(UNFINISHED)).limit(1)):
        raise Conflict(code, f"job {job_id} needs {target}; wait for it or cancel it")
    projects = select(SourceRecord.project_id).filter_by(dataset_id=target)
    if project_id := session.scalar(projects.limit(1)):
        raise Conflict(code, f"project {project_id} labels the rows of {target}; delete it first")


def cancel(session: Session, job_id: str) -> JobRecord:
    unfinished = update(JobRecord).filter_by(id=job_id).where(JobRecord.status.in_(UNFINISHED))
    session.execute(unfinished.values(status="cancelled", finished_at=utc_now()))
    record = get(session, job_id)
    if record.status != "cancelled":
        raise Conflict("job_ended", f"job {job_id} has already {record.status}")
    return record


def remove(session: Session, job_id: str) -> None:
    if (status := get(session, job_id).status) in UNFINISHED:
        raise Conflict("job_not_ended", f"job {job_id} is {status}; cancel it first")
    session.execute(delete(TaskRecord).filter_by(job_id=job_id))  # tasks are always locked first
    session.execute(delete(JobRecord).filter_by(id=job_id))
