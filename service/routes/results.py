from itertools import chain
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Response
from fastapi.responses import StreamingResponse
from pydantic_core import to_json
from sqlalchemy import select

from probeserve.errors import Conflict
from probeserve.types import TableFormat
from schemas.base import Name, Page
from schemas.scoring_jobs import RowResult, ScoreJobResult
from schemas.training import TrainRequest, TrainResult
from service.exports import spreadsheets, tables
from service.exports.filters import RowQuery
from service.exports.rows import ResultRows
from service.http.paging import Paging
from service.routes.context import Context
from store import jobs
from store.tables import DatasetRecord

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])

_TYPES = {"jsonl": "application/x-ndjson", "csv": "text/csv"}
_TABLE_TYPES = {"markdown": "text/markdown", "csv": "text/csv", "latex": "text/x-tex"}
_MOST_SKIPPED_CHARS = 2 << 20  # for one page: about 10,000 rows of one probe


@router.get(
    "/{job_id}/results",
    response_model=Page[RowResult],
    response_model_exclude_unset=True,
    responses={200: {"content": {media_type: {} for media_type in _TYPES.values()}}},
)
def get_results(
    job_id: Name,
    page: Paging,
    query: Annotated[RowQuery, Depends()],
    context: Context,
    format: Literal["json", "jsonl", "csv"] = "json",
) -> Any:
    """The rows scored so far, or a training job's held-out rows. An `index` serves as `after`.

    A page searches only so many rows. With a filter it may be short or empty, and have a `next`.
    """
    start = 0 if page.after is None else page.position() + 1
    rows = ResultRows(context.database, job_id, query, with_alias=format == "csv")
    if format == "json":
        matching = chain.from_iterable(rows.read(start, _MOST_SKIPPED_CHARS))
        found = page.fill(context, ((str(r["index"]), RowResult(**r)) for r in matching))
        if found.next is None and rows.stopped_at is not None:
            found.next = str(rows.stopped_at)
        return dict(found)
    as_jsonl = ("".join(map(_as_line, chunk)) for chunk in rows.read(start))
    body = spreadsheets.as_csv(rows, start, bool(query.include)) if format == "csv" else as_jsonl
    headers = {"Content-Disposition": f'attachment; filename="{job_id}.{format}"'}
    return StreamingResponse(body, media_type=_TYPES[format], headers=headers)


@router.get(
    "/{job_id}/table",
    response_class=Response,
    responses={200: {"content": {media_type: {} for media_type in _TABLE_TYPES.values()}}},
)
def get_table(job_id: Name, context: Context, format: TableFormat = "markdown") -> Response:
    """A finished training or scoring job's test figures, with their 95% intervals."""
    with context.database() as session:
        job = jobs.get(session, job_id)
        if job.kind == "calibrate" or job.status != "succeeded":
            reason = f"only a training or scoring job that has succeeded has one; this {job.kind}"
            raise Conflict("no_table", f"{reason} job's status is {job.status}")
        if job.kind == "train":
            request = TrainRequest.model_validate(job.request)
            lines = tables.training_lines(request, TrainResult.model_validate(job.result))
        else:
            targets = jobs.resolved(session, job_id)
            probe_names = {targets[name]: name for name in job.request["probes"]}
            named = select(DatasetRecord.id, DatasetRecord.name)
            found = session.execute(named.where(DatasetRecord.id.in_(job.request["datasets"])))
            result = ScoreJobResult.model_validate(job.result)
            lines = tables.scoring_lines(result, probe_names, dict(found.all()))
    return Response(tables.write_table(list(lines), format), media_type=_TABLE_TYPES[format])


def _as_line(row: object) -> str:
    return to_json(row).decode() + "\n"
