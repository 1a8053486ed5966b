from functools import partial
from typing import Annotated, Any, Literal

from anyio import to_thread
from fastapi import APIRouter, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import StreamingResponse
from pydantic import ValidationError

from probeserve.errors import Conflict, InvalidInput, quote
from schemas.base import Name, Page
from schemas.jobs import Job
from schemas.projects import (
    MAX_BATCH,
    Definition,
    LabelsReply,
    LabelsRequest,
    NextRows,
    ProjectRow,
    RowStatus,
)
from schemas.rankings import Reason
from schemas.training import ProjectTrainRequest, TrainRequest
from service.exports import downloads
from service.http.bodies import BoundedRoute
from service.http.hangups import while_connected
from service.http.paging import Paging
from service.routes.context import Context, Deployment
from service.routes.projects import Wait
from service.routes.submissions import Submitting, submit_training
from store import datasets, jobs
from store.projects import answers, batches, listing, records, sources, training_sets

router = APIRouter(prefix="/v1/projects/{project_id}", tags=["projects"], route_class=BoundedRoute)

_FOR_TRAINING = {"task", "model", "roles", "max_tokens", "overflow", "positive_label", "target_fpr"}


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
    format: Literal["json", "jsonl", "csv"] = "json",
) -> Any:
    """In order, with their labels. A `row` serves as `after`."""
    with context.database() as session:
        definition = records.definition_of(session, project_id)
        fields = sources.content_fields(session, project_id) if format == "csv" else []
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
    body = downloads.project_rows(rows, format, fields)
    headers = {"Content-Disposition": f'attachment; filename="{project_id}.{format}"'}
    return StreamingResponse(body, media_type=downloads.TYPES[format], headers=headers)


@router.post("/train", status_code=202)
async def train_project(
    project_id: Name, body: ProjectTrainRequest, submission: Submitting, context: Context
) -> Job:
    """Store the labels so far as a data set, and queue a training job on it."""
    definition, earlier = await to_thread.run_sync(_look_up, context, project_id, submission.key)
    _as_training(body, definition, "any")  # so that a bad request costs nothing
    write = partial(training_sets.write, context.database, context.settings, project_id)
    dataset_id = earlier or (await context.rankers.with_pool(project_id, write)).id

    def submit() -> Job:
        try:
            return submit_training(_as_training(body, definition, dataset_id), submission, context)
        except Conflict:
            if earlier or not (first := _look_up(context, project_id, submission.key)[1]):
                raise
            # Two tries with one key arrived together, and each stored the labels.
            return submit_training(_as_training(body, definition, first), submission, context)
        finally:
            if not earlier:
                with context.database.begin() as session:
                    training_sets.remove_if_unused(session, dataset_id)

    return await to_thread.run_sync(submit)


def _look_up(
    context: Deployment, project_id: str, key: str | None
) -> tuple[Definition, str | None]:
    """With the data set that an earlier try with this idempotency key stored."""
    with context.database() as session:
        records.require_ready(session, project_id)
        definition, job = records.definition_of(session, project_id), jobs.with_key(session, key)
        named = job.request.get("datasets") or [job.request.get("dataset")] if job else [None]
        stored = datasets.find(session, named[0]) if named[0] else None
    return definition, stored.id if stored and stored.project == project_id else None


def _as_training(
    body: ProjectTrainRequest, definition: Definition, dataset_id: str
) -> TrainRequest:
    sent = body.model_dump(exclude_unset=True, exclude={"specs"})
    if "specs" in body.model_fields_set:
        sent["specs"] = body.specs  # a dump would drop each method that was left at its default
    # A monitor must read whole texts, however the project read them to rank them.
    inherited = _FOR_TRAINING - {"overflow"} if body.purpose == "monitor" else _FOR_TRAINING
    fields = definition.model_dump(include=inherited, exclude_none=True) | sent
    others = fields.pop("datasets", None)
    fields |= {"datasets": [dataset_id, *others]} if others else {"dataset": dataset_id}
    try:
        return TrainRequest.model_validate(fields)
    except ValidationError as error:
        problems = [problem | {"loc": ("body", *problem["loc"])} for problem in error.errors()]
        raise RequestValidationError(problems) from None
