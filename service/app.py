"""The FastAPI application."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI

from service.context import Deployment
from service.errors import RESPONSES, install_error_handlers
from service.routes import aliases, datasets, directions, health, jobs, models, probes, score
from service.sweeper import sweep_forever


def create_app(deployment: Deployment) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with deployment.dispatcher.running():
            sweeper = asyncio.create_task(sweep_forever(deployment))
            yield
            sweeper.cancel()

    app = FastAPI(
        title="probeserve",
        summary="Train probes on a transformer's activations, and score texts with them.",
        version=version("probeserve"),
        lifespan=lifespan,
        responses=RESPONSES,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.deployment = deployment
    install_error_handlers(app)
    for resource in (datasets, jobs, score, probes, directions, aliases, models):
        app.include_router(resource.router, prefix="/v1")
    app.include_router(health.router)
    return app
