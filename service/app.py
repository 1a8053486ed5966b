"""The FastAPI application."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi_offline import FastAPIOffline

from service.dispatch.sweeper import sweep_forever
from service.http.access import Access
from service.http.errors import RESPONSES, install_error_handlers
from service.http.openapi import describe
from service.http.parameters import refuse_unknown_parameters
from service.http.sizes import BodySizes
from service.http.tracing import Tracing
from service.routes import (
    aliases,
    datasets,
    decisions,
    directions,
    embeddings,
    guards,
    health,
    jobs,
    labelling,
    litellm,
    metrics,
    models,
    moderations,
    page,
    predict,
    probe_files,
    probes,
    project_training,
    projects,
    results,
    score,
    submissions,
)
from service.routes.context import Deployment

_RESOURCES = (
    datasets,
    submissions,
    jobs,
    results,
    projects,
    labelling,
    project_training,
    score,
    predict,
    moderations,
    guards,
    litellm,
    decisions,
    embeddings,
    probes,
    probe_files,
    directions,
    aliases,
    models,
    health,
    metrics,
    page,
)


def create_app(deployment: Deployment) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with deployment.dispatcher.running(), deployment.decision_log.running():
            sweeper = asyncio.create_task(sweep_forever(deployment))
            yield
            await deployment.checker.finish_all()
            sweeper.cancel()
            deployment.readers.close()

    app = FastAPIOffline(  # so that /docs needs no other host
        title="probeserve",
        summary="Train probes on a transformer's activations, and score texts with them.",
        version=version("probeserve"),
        lifespan=lifespan,
        dependencies=[Depends(refuse_unknown_parameters)],
        responses=RESPONSES,
        redoc_url=None,
        static_url="/static/docs",
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.deployment = deployment
    install_error_handlers(app)
    app.add_middleware(BodySizes, settings=deployment.settings)
    app.add_middleware(Access, settings=deployment.settings)
    app.add_middleware(Tracing, metrics=deployment.metrics)  # added last, so it runs first
    for resource in _RESOURCES:
        app.include_router(resource.router)
    app.mount("/static", page.PageFiles(directory=page.FOLDER))
    describe(app)
    return app
