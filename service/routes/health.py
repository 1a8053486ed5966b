from typing import Literal

from fastapi import APIRouter
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel
from sqlalchemy import select

from probeserve.errors import Unavailable
from service.routes.context import Context

router = APIRouter(tags=["health"])


class Health(BaseModel):
    status: Literal["ok"] = "ok"


@router.get("/healthz")
async def check_alive() -> Health:
    """The process is up."""
    return Health()


@router.get("/readyz")
async def check_ready(context: Context) -> Health:
    """The database and the broker answer, and a scoring worker has a model loaded."""

    def ask_database() -> None:
        with context.database() as session:
            session.execute(select(1))

    await run_in_threadpool(ask_database)
    for model in context.batchers:
        if await context.dispatcher.workers("score", model):
            return Health()
    raise Unavailable("no_worker", "no scoring worker has loaded a model")
