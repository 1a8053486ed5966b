from functools import partial
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, BackgroundTasks, Query, Request, Response
from sqlalchemy import select

from schemas.base import Name, Page
from schemas.projects import Project, ProjectCreate
from service.http.bodies import BoundedRoute
from service.http.hangups import while_connected
from service.http.paging import Paging
from service.routes.context import Context
from service.routes.project_creation import create_once
from service.routes.submissions import IdempotencyKey
from store.projects import records
from store.tables import ProjectRecord

router = APIRouter(prefix="/v1/projects", tags=["projects"], route_class=BoundedRoute)

Wait = Annotated[
    float,
    Query(ge=0, le=3600, description="Seconds to wait for a ranking that has seen every label."),
]


@router.post("", status_code=201)
async def create_project(
    body: ProjectCreate,
    response: Response,
    afterwards: BackgroundTasks,
    context: Context,
    idempotency_key: IdempotencyKey = None,
) -> Project:
    """Start reading a pool of texts, so as to label the few that teach the most."""
    if body.guard:
        await context.decision_log.flush()
    create = partial(create_once, body, context, idempotency_key)
    project = await to_thread.run_sync(create, limiter=context.readers.turns)
    afterwards.add_task(context.wake, project.model)
    response.headers["Location"] = f"/v1/projects/{project.id}"
    return project


@router.get("")
def list_projects(page: Paging, context: Context, name: Name | None = None) -> Page[Project]:
    """Newest first."""
    query = select(ProjectRecord)
    if name is not None:
        query = query.where(ProjectRecord.definition["name"].as_string() == name)
    with context.database() as session:

        def describe(record: ProjectRecord) -> Project:
            return records.describe(session, record)

        return page.read(context, query, ProjectRecord.id, describe, descending=True)


@router.get("/{project_id}")
async def get_project(
    project_id: Name, request: Request, context: Context, wait: Wait = 0
) -> Project:
    def describe() -> Project:
        with context.database() as session:
            return records.describe(session, records.get(session, project_id))

    with while_connected(request):
        await context.rankers.wait(project_id, wait)
    return await to_thread.run_sync(describe)


@router.delete("/{project_id}", status_code=204)
def delete_project(project_id: Name, context: Context) -> None:
    """Its labels and its log copy go too. Other data sets stay, and so do its probes."""
    with context.database.begin() as session:
        records.remove(session, project_id)
    context.rankers.forget(project_id)
