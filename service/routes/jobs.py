from typing import Annotated

from fastapi import APIRouter, Query, Request
from sqlalchemy import select
from sqlalchemy.orm import defer

from probeserve.types import JobKind, JobStatus
from schemas.base import Name, Page
from schemas.jobs import Job
from service.http.hangups import while_connected
from service.http.paging import Paging
from service.routes.context import Context
from store import jobs
from store.tables import JobRecord

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])


@router.get("")
def list_jobs(
    page: Paging,
    context: Context,
    status: JobStatus | None = None,
    kind: JobKind | None = None,
    summary: Annotated[bool, Query(description="Every `result` is null.")] = False,
) -> Page[Job]:
    """Newest first."""
    wanted = {name: value for name, value in {"status": status, "kind": kind}.items() if value}
    query = select(JobRecord).filter_by(**wanted)
    query = query.options(defer(JobRecord.result)) if summary else query
    convert = _without_result if summary else Job.model_validate
    return page.read(context, query, JobRecord.id, convert, descending=True)


def _without_result(record: JobRecord) -> Job:
    fields = {name: getattr(record, name) for name in Job.model_fields if name != "result"}
    return Job(**fields, result=None)


@router.get("/{job_id}")
async def get_job(
    job_id: Name,
    request: Request,
    context: Context,
    wait: Annotated[float, Query(ge=0, le=3600, description="Seconds to wait for the end.")] = 0,
) -> Job:
    with while_connected(request):
        return await context.waiters.wait(job_id, wait)


@router.post("/{job_id}/cancel")
def cancel_job(job_id: Name, context: Context) -> Job:
    """The job ends at once and leaves no probe. Its worker stops at the next batch."""
    with context.database.begin() as session:
        return Job.model_validate(jobs.cancel(session, job_id))


@router.delete("/{job_id}", status_code=204)
def delete_job(job_id: Name, context: Context) -> None:
    """Remove an ended job and its results. Its probes stay."""
    with context.database.begin() as session:
        jobs.remove(session, job_id)
