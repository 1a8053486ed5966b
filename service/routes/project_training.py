from functools import partial

from anyio import to_thread
from fastapi import APIRouter

from probeserve.errors import Conflict
from probeserve.probes.heads import make_head
from schemas.base import Name
from schemas.jobs import Job
from schemas.projects import (
    Definition,
)
from schemas.training import ProjectTrainRequest, TrainRequest
from service.http.bodies import BoundedRoute, validate_body
from service.routes.context import Context, Deployment
from service.routes.submissions import Submitting, submit_training
from store import datasets, jobs
from store.projects import records, training_sets

router = APIRouter(prefix="/v1/projects/{project_id}", tags=["projects"], route_class=BoundedRoute)

_FOR_TRAINING = {"task", "model", "roles", "max_tokens", "overflow", "positive_label", "target_fpr"}


@router.post("/train", status_code=202)
async def train_project(
    project_id: Name, body: ProjectTrainRequest, submission: Submitting, context: Context
) -> Job:
    """Store the labels so far as a data set, and queue a training job on it."""
    definition, earlier = await to_thread.run_sync(_look_up, context, project_id, submission.key)
    _as_training(body, definition, "any")  # so that a bad request costs nothing
    write = partial(training_sets.write, context.database, context.settings, project_id)
    dataset_id = earlier or (await context.rankers.with_pool(project_id, write)).id

    def submit_on(labels: str) -> Job:
        request = _as_training(body, _as_labelled(context, definition, body, labels), labels)
        return submit_training(request, submission, context)

    def submit() -> Job:
        try:
            return submit_on(dataset_id)
        except Conflict:
            if earlier or not (first := _look_up(context, project_id, submission.key)[1]):
                raise
            # Two tries with one key arrived together, and each stored the labels.
            return submit_on(first)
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
        if not (job and job.kind == TrainRequest.kind):
            return definition, None
        first = TrainRequest.model_validate(job.request).training_datasets[0]
        stored = datasets.find(session, first)
    return definition, stored.id if stored and stored.project == project_id else None


def _as_labelled(
    context: Deployment, definition: Definition, body: ProjectTrainRequest, dataset_id: str
) -> Definition:
    """Without what the labelled rows cannot bear out."""
    unused: dict[str, None] = {}
    with context.database() as session:
        codes = {warning["code"] for warning in datasets.get(session, dataset_id).warnings}
        read = [dataset_id, *(body.datasets or ()), *filter(None, [body.test_dataset])]
        if definition.guard and not datasets.has_any(session, read, "messages"):
            unused["roles"] = None
    if datasets.UNFLAGGED_NOT_KEPT in codes:
        unused["target_fpr"] = None
    return definition.model_copy(update=unused)


def _as_training(
    body: ProjectTrainRequest, definition: Definition, dataset_id: str
) -> TrainRequest:
    if body.task:
        make_head(body.task, definition.labels).require_whole_text("a project", "task")
    sent = body.model_dump(exclude_unset=True, exclude={"specs"})
    if "specs" in body.model_fields_set:
        sent["specs"] = body.specs  # a dump would drop each method that was left at its default
    # A monitor must read whole texts, however the project read them to rank them.
    inherited = _FOR_TRAINING - {"overflow"} if body.purpose == "monitor" else _FOR_TRAINING
    fields = definition.model_dump(include=inherited, exclude_none=True) | sent
    others = fields.pop("datasets", None)
    fields |= {"datasets": [dataset_id, *others]} if others else {"dataset": dataset_id}
    return validate_body(TrainRequest, fields)
