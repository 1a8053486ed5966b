from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Annotated

from fastapi import APIRouter, Depends, Query
from fastapi.concurrency import run_in_threadpool

from probeserve.errors import InvalidInput, quote
from schemas.base import Name, Page, Storable
from schemas.decisions import Decision, DecisionLabel, DecisionsDeleted, DecisionsMatch
from schemas.guard_stats import GuardStats
from schemas.guards import MAX_METADATA_KEYS, Action
from service.guarding.stats import stats_of
from service.http.bodies import BoundedRoute
from service.http.paging import Paging
from service.routes.context import Context, Deployment
from store.columns import utc_now
from store.database import database_unavailable
from store.guards import decisions, erasing, records
from store.projects import log_copies
from store.tables import DecisionRecord


async def _flush(context: Context) -> None:
    await context.decision_log.flush()


router = APIRouter(
    prefix="/v1/guards/{name}",
    tags=["guards"],
    route_class=BoundedRoute,
    dependencies=[Depends(_flush)],
)


@dataclass
class Period:
    since: Annotated[datetime | None, Query(description="UTC, unless it has an offset.")] = None
    until: Annotated[datetime | None, Query(description="The first moment left out.")] = None

    def __post_init__(self) -> None:
        self.since, self.until = (
            moment and moment.replace(tzinfo=moment.tzinfo or UTC)
            for moment in (self.since, self.until)
        )
        if self.since and self.until and self.until < self.since:
            raise InvalidInput("invalid_request", "it is before `since`").at("until")


@router.get("/decisions")
def list_decisions(
    name: Name,
    page: Paging,
    period: Annotated[Period, Depends()],
    context: Context,
    flagged: Annotated[bool | None, Query(description="By any rule, a shadow one too.")] = None,
    probe: Annotated[
        Name | None,
        Query(
            description="An id, or a name as a rule had it. "
            "`flagged`, `failed` and `disagree` then ask only of that probe."
        ),
    ] = None,
    action: Action | None = None,
    failed: Annotated[bool | None, Query(description="A rule could not be scored.")] = None,
    disagree: Annotated[
        bool | None, Query(description="Of a shadow rule and a live one, only one flagged.")
    ] = None,
    metadata: Annotated[
        list[Storable] | None,
        Query(description="KEY=VALUE. All must match.", max_length=MAX_METADATA_KEYS),
    ] = None,
) -> Page[Decision]:
    """Newest first."""
    wanted = decisions.Filter(
        period.since, period.until, probe, flagged, failed, disagree, action, _pairs(metadata or [])
    )
    with context.database() as session:
        guard = records.get(session, name)
        query = decisions.newest(session, guard, wanted, page.limit + 1, page.after)
    return page.read(context, query, DecisionRecord.id, decisions.show, descending=True)


@router.delete("/decisions")
async def delete_decisions(name: Name, body: DecisionsMatch, context: Context) -> DecisionsDeleted:
    """Those that have all of this metadata, with their texts. The stats still count them."""
    await context.checker.finish_matching(name, body.metadata)
    if not await context.decision_log.flush():  # one that still waits might match
        raise database_unavailable()
    return await run_in_threadpool(_erase, name, body, context)


@router.get("/decisions/{decision}")
def get_decision(name: Name, decision: Name, context: Context) -> Decision:
    with context.database() as session:
        return decisions.show(decisions.get(session, records.get(session, name), decision))


@router.put("/decisions/{decision}/label")
def label_decision(name: Name, decision: Name, body: DecisionLabel, context: Context) -> Decision:
    """Say what the right answer was. A project made from the guard starts with these labels."""
    with context.database.begin() as session:
        guard = records.get(session, name)
        records.lock_log(session, guard.id)
        record = decisions.get(session, guard, decision)
        decisions.label(record, body)
        return decisions.show(record)


@router.get("/stats")
def get_guard_stats(
    name: Name, period: Annotated[Period, Depends()], context: Context
) -> GuardStats:
    """By default, for as long as the guard keeps its decisions."""
    guard = context.policies.find(name)
    until = period.until or max(utc_now(), period.since or utc_now())
    kept = max(timedelta(days=guard.policy.log.days), timedelta(hours=1))
    since = period.since or max(until, datetime.fromtimestamp(0, UTC)) - kept
    with context.database() as session:
        return stats_of(session, guard, since, until)


def _erase(name: str, body: DecisionsMatch, context: Deployment) -> DecisionsDeleted:
    with context.database() as session:
        guard_id = records.get(session, name).id
    num_deleted = erasing.erase_matching(context.database, guard_id, body.metadata)
    with context.database() as session:
        warnings = list(log_copies.copy_warnings(session, name))
    return DecisionsDeleted(num_deleted=num_deleted, warnings=warnings)


def _pairs(written: list[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for pair in written:
        key, equals, value = pair.partition("=")
        if not equals or pairs.setdefault(key, value) != value:
            reason = f"write each key once, as KEY=VALUE; received {quote(pair)}"
            raise InvalidInput("invalid_request", reason).at("metadata")
    return pairs
