from functools import partial
from itertools import chain
from typing import Any, Literal

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from probeserve.errors import Conflict
from schemas.base import Name, Page
from schemas.scoring_jobs import RowResult
from service.exports import spreadsheets
from service.http.paging import Paging
from service.routes.context import Context
from store import jobs, results

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])

_TYPES = {"jsonl": "application/x-ndjson", "csv": "text/csv"}


@router.get(
    "/{job_id}/results",
    response_model=Page[RowResult],
    response_model_exclude_unset=True,
    responses={200: {"content": {media_type: {} for media_type in _TYPES.values()}}},
)
def get_results(
    job_id: Name, page: Paging, context: Context, format: Literal["json", "jsonl", "csv"] = "json"
) -> Any:
    """The rows that a job has scored so far, in input order. An `index` serves as `after`."""
    with context.database() as session:
        if jobs.get(session, job_id).kind == "train":
            raise Conflict("not_a_scoring_job", f"{job_id} is a training job; read its `result`")
    start = 0 if page.after is None else page.position() + 1
    lines = partial(results.read_lines, context.database, job_id, start)
    if format == "json":
        rows = map(RowResult.model_validate_json, chain.from_iterable(lines()))
        return dict(page.fill(context, ((str(row.index), row) for row in rows)))
    as_jsonl = ("\n".join(chunk) + "\n" for chunk in lines())
    body = spreadsheets.as_csv(lines) if format == "csv" else as_jsonl
    headers = {"Content-Disposition": f'attachment; filename="{job_id}.{format}"'}
    return StreamingResponse(body, media_type=_TYPES[format], headers=headers)
