from typing import Annotated, Any, Literal

from anyio import to_thread
from fastapi import APIRouter, Query, Request

from probeserve.errors import InvalidInput, quote
from schemas.base import Name, Page
from schemas.projects import (
    MAX_BATCH,
    LabelsReply,
    LabelsRequest,
    NextRows,
    ProjectRow,
    RowStatus,
)
from schemas.rankings import Reason
from service.exports import downloads
from service.http.bodies import BoundedRoute
from service.http.hangups import while_connected
from service.http.paging import Paging
from service.routes.context import Context
from service.routes.projects import Wait
from store.projects import answers, batches, listing, records, sources

router = APIRouter(prefix="/v1/projects/{project_id}", tags=["projects"], route_class=BoundedRoute)


@router.get("/next")
async def next_rows(
    project_id: Name,
    request: Request,
    context: Context,
    count: Annotated[int, Query(ge=1, le=MAX_BATCH)] = 20,
    wait: Wait = 0,
    labeller: Annotated[
        Name | None, Query(description="Rows that this labeller holds already come again.")
    ] = None,
) -> NextRows:
    """The rows most worth labelling. They are held for you, so that nobody else gets them."""

    def take() -> NextRows:
        with context.database.begin() as session:
            seconds = context.settings.label_hold_seconds
            return batches.take(session, project_id, count, labeller, seconds)

    with while_connected(request):
        await context.rankers.wait(project_id, wait)
    found = await to_thread.run_sync(take)
    context.rankers.refresh(project_id)  # in case the ranking's rows are running out
    return found


@router.post("/labels")
async def save_labels(project_id: Name, body: LabelsRequest, context: Context) -> LabelsReply:
    """Label or skip any of the project's rows, or take that back. All are saved, or none."""

    def save() -> LabelsReply:
        with context.database.begin() as session:
            project = records.lock(session, project_id, outdates_ranking=True)
            warnings = answers.save(session, project, body, context.settings.label_hold_seconds)
            return LabelsReply(counts=answers.count(session, project), warnings=warnings)

    reply = await to_thread.run_sync(save)
    context.rankers.refresh(project_id)
    return reply


@router.get(
    "/rows",
    response_model=Page[ProjectRow],
    responses={200: {"content": {media_type: {} for media_type in downloads.TYPES.values()}}},
)
def list_project_rows(
    project_id: Name,
    page: Paging,
    context: Context,
    status: RowStatus | None = None,
    label: Annotated[Name | None, Query(description="A class, or a category that applies.")] = None,
    reason: Literal[Reason, "given"] | None = None,
    format: downloads.Format = "json",
    bom: downloads.Bom = False,
) -> Any:
    """In order, with their labels. A `row` serves as `after`."""
    with context.database() as session:
        definition = records.definition_of(session, project_id)
        has_columns = format in ("csv", "xlsx")
        fields = sources.content_fields(session, project_id) if has_columns else []
        kept = sources.kept_columns(session, project_id) if has_columns else []
    if label is not None and label not in definition.labels:
        fact = f"{quote(label)} is not among the project's labels {quote(definition.labels)}"
        raise InvalidInput("label_unknown", fact).at("label")
    start = 0 if page.after is None else page.position() + 1
    rows = listing.read(
        context.database, project_id, listing.RowFilter(status, label, reason), start
    )
    if format == "json":
        return page.fill(context, ((str(row.row), row) for row in rows))
    fields.append("labels" if definition.head.categories else "label")
    chunks = sources.in_pages(row.model_dump(mode="json") for row in rows)
    columns = downloads.project_columns(fields, kept)
    return downloads.download(project_id, chunks, columns, format, bom)
