from typing import get_args

from fastapi import APIRouter
from fastapi.concurrency import run_in_threadpool

from schemas.base import Page
from schemas.batches import Queue
from schemas.models import ServedModel
from service.routes.context import Context
from store import models

router = APIRouter(prefix="/v1", tags=["models"])


@router.get("/models")
async def list_models(context: Context) -> Page[ServedModel]:
    """The models that this deployment lists, and the workers that have each loaded."""

    def known_of(name: str) -> dict[str, object]:
        with context.database() as session:
            info = models.find(session, name)
        return info.model_dump() if info else {"name": name}

    served = []
    for at, (name, _) in enumerate(context.settings.sources):
        known = await run_in_threadpool(known_of, name)
        workers, details = {}, []
        for queue in get_args(Queue):
            workers[queue] = len(await context.dispatcher.workers(queue, name))
            details += await context.dispatcher.details(queue, name)
        known |= {"id": name, "default": at == 0, "workers": workers, "worker_details": details}
        served.append(ServedModel.model_validate(known))
    return Page(data=served, next=None)
