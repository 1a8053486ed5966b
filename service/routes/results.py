from itertools import chain
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Response

from probeserve.errors import Conflict
from probeserve.types import TableFormat
from schemas.base import Name, Page
from schemas.scoring_jobs import RowResult
from service.exports import tables
from service.exports.downloads import TYPES, Bom, Format, download, result_columns
from service.exports.filters import RowQuery
from service.exports.kinds import EXPORTS
from service.exports.rows import ResultRows
from service.http.paging import Paging
from service.routes.context import Context
from store import jobs

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])

_TABLE_TYPES = {"markdown": "text/markdown", "csv": "text/csv", "latex": "text/x-tex"}
_MOST_SKIPPED_CHARS = 2 << 20  # for one page: about 10,000 rows of one probe


@router.get(
    "/{job_id}/results",
    response_model=Page[RowResult],
    response_model_exclude_unset=True,
    responses={200: {"content": {media_type: {} for media_type in TYPES.values()}}},
)
def get_results(
    job_id: Name,
    page: Paging,
    query: Annotated[RowQuery, Depends()],
    context: Context,
    format: Format = "json",
    bom: Bom = False,
) -> Any:
    """The rows scored so far, or a training job's held-out rows. An `index` serves as `after`.

    A page searches only so many rows. With a filter it may be short or empty, and have a `next`.
    """
    after = None if page.after is None else page.position()
    rows = ResultRows(context.database, job_id, query, with_alias=format in ("csv", "xlsx"))
    if format == "json":
        matching = chain.from_iterable(rows.read(after, _MOST_SKIPPED_CHARS))
        found = page.fill(context, ((str(r["index"]), RowResult(**r)) for r in matching))
        if found.next is None and rows.stopped_at is not None:
            found.next = str(rows.stopped_at)
        return dict(found)
    return download(
        job_id, rows.read(after), result_columns(rows, bool(query.include)), format, bom
    )


@router.get(
    "/{job_id}/table",
    response_class=Response,
    responses={200: {"content": {media_type: {} for media_type in _TABLE_TYPES.values()}}},
)
def get_table(job_id: Name, context: Context, format: TableFormat = "markdown") -> Response:
    """A finished training, scoring or comparison job's figures, with their 95% intervals."""
    with context.database() as session:
        job = jobs.get(session, job_id)
        table = EXPORTS[job.kind].table
        if table is None or job.status != "succeeded":
            reason = "only a training, scoring or comparison job that has succeeded has one"
            raise Conflict("no_table", f"{reason}; this {job.kind} job's status is {job.status}")
        lines = table(session, job)
    return Response(tables.write_table(list(lines), format), media_type=_TABLE_TYPES[format])
