from contextlib import suppress
from itertools import product
from typing import get_args

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from sqlalchemy import func, select

from probeserve.errors import NotFound, Unavailable
from probeserve.types import JobKind, JobStatus
from schemas.batches import Queue
from schemas.guard_stats import RuleStats
from service.guarding.stats import DAY, HOUR, rules_between
from service.http.metrics import GuardMetrics
from service.routes.context import Context, Deployment
from store.columns import minute_of, utc_now
from store.database import OUTAGES
from store.tables import GuardRecord, JobRecord, TaskRecord

router = APIRouter(tags=["health"])

_WINDOWS = {"1h": HOUR, "24h": DAY}
Rates = list[tuple[str, str, RuleStats]]  # a guard, a window and a rule


@router.get("/metrics", response_class=PlainTextResponse)
async def get_metrics(context: Context) -> Response:
    """For Prometheus. It answers during an outage too, without the gauges that it cannot read."""
    metrics = context.metrics
    try:
        await run_in_threadpool(_count_jobs, context)
        rates = await run_in_threadpool(_read_rates, context)
    except OUTAGES:
        rates = []
        metrics.jobs.clear()
        metrics.queued_tasks.clear()
    counts = {}
    with suppress(Unavailable):
        for model, queue in product(context.batchers, get_args(Queue)):
            counts[model, queue] = len(await context.dispatcher.workers(queue, model))
    _show_rates(metrics.guards, rates)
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


def _read_rates(context: Deployment) -> Rates:
    """From the database, so that every replica gives the rates of all."""
    rates, stop = Rates(), minute_of(utc_now()) + 1
    with context.database() as session:
        names = session.scalars(select(GuardRecord.name)).all()
    for name in names:
        with suppress(NotFound):
            guard = context.policies.find(name)
            with context.database() as session:
                for window, minutes in _WINDOWS.items():
                    rules = rules_between(session, guard, stop - minutes, stop)
                    rates += [(name, window, rule) for rule in rules]
    return rates


def _show_rates(metrics: GuardMetrics, rates: Rates) -> None:
    for gauge in (metrics.flag_rate, metrics.calibrated_rate, metrics.drift):
        gauge.clear()
    for name, window, rule in rates:
        labels = name, rule.probe, ",".join(rule.roles or ["all"]), rule.action
        if rule.flag_rate:
            metrics.flag_rate.labels(*labels, window).set(rule.flag_rate.value)
        if rule.calibrated:
            metrics.calibrated_rate.labels(*labels).set(rule.calibrated.rate)
            metrics.drift.labels(*labels, window).set(rule.drift is not None)
