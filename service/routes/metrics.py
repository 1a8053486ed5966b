from contextlib import suppress
from itertools import product
from typing import get_args

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from sqlalchemy import func, select

from probeserve.errors import Unavailable
from probeserve.types import JobKind, JobStatus
from schemas.batches import Queue
from service.routes.context import Context, Deployment
from store.database import OUTAGES
from store.tables import JobRecord, TaskRecord

router = APIRouter(tags=["health"])


@router.get("/metrics", response_class=PlainTextResponse)
async def get_metrics(context: Context) -> Response:
    """For Prometheus. It answers during an outage too, without the gauges that it cannot read."""
    metrics = context.metrics
    try:
        await run_in_threadpool(_count_jobs, context)
    except OUTAGES:
        metrics.jobs.clear()
        metrics.queued_tasks.clear()
    counts = {}
    with suppress(Unavailable):
        for model, queue in product(context.batchers, get_args(Queue)):
            counts[model, queue] = len(await context.dispatcher.workers(queue, model))
    metrics.workers.clear()
    for labels, count in counts.items():
        metrics.workers.labels(*labels).set(count)
    return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _count_jobs(context: Deployment) -> None:
    groups = (JobRecord.kind, JobRecord.status)
    counted = select(*groups, func.count()).group_by(*groups)
    waiting = select(TaskRecord.model, func.count()).filter_by(claim_token=None)
    with context.database() as session:
        jobs = {(kind, status): count for kind, status, count in session.execute(counted)}
        tasks = dict(session.execute(waiting.group_by(TaskRecord.model)).all())
    for labels in product(get_args(JobKind), get_args(JobStatus)):
        context.metrics.jobs.labels(*labels).set(jobs.get(labels, 0))
    for model in context.batchers:
        context.metrics.queued_tasks.labels(model).set(tasks.get(model, 0))
