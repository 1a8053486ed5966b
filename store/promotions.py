"""The end of a job that names an alias: the move, and what the job then says of it."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import NamedTuple

from sqlalchemy.orm import Session

from probeserve.errors import Conflict, quote
from schemas.base import Notice, notice
from schemas.training_results import Promotion
from store import aliases, jobs

ALWAYS = Promotion(moved=True, reason='promote is "always"')


class Offer(NamedTuple):
    """A job's new probe for an alias, as a worker judged it."""

    alias: str
    probe_id: str
    expected: str | None  # what the alias must still point at
    verdict: Promotion
    overrides: bool = False  # it moves, with a warning, even if the alias points elsewhere
    doubts: Sequence[Notice] = ()  # to be said if it moves
    since: datetime | None = None  # any later move stops it, even one that was undone


def settle(session: Session, job_id: str, offer: Offer) -> None:
    """Call last in the transaction in which the job succeeds."""
    promotion, warnings = offer.verdict, list[Notice]()
    if promotion.moved:
        try:
            promotion, warnings = _move(session, job_id, offer)
        except Conflict as refusal:  # a guard could not use the probe
            promotion = Promotion(moved=False, reason=refusal.message)
    if not promotion.moved:
        message = f"{quote(offer.alias)} stays as it was: {promotion.reason}"
        warnings = [notice("alias_not_moved", message)]
    job = jobs.get(session, job_id)
    job.result = {**(job.result or {}), "promotion": promotion.model_dump(mode="json")}
    job.warnings = job.warnings + [warning.model_dump() for warning in warnings]


def _move(session: Session, job_id: str, offer: Offer) -> tuple[Promotion, list[Notice]]:
    move = partial(aliases.move, session, offer.alias, "promote", offer.probe_id, job_id=job_id)
    promotion, doubts = offer.verdict, list(offer.doubts)
    try:
        _refuse_if_touched(session, offer)
        warnings = move(expected=offer.expected)
    except Conflict as refusal:
        if refusal.code != "alias_moved":
            raise
        current = aliases.target(session, offer.alias)
        change = f"moved during the job, to {current}" if current else "deleted during the job"
        if not offer.overrides:
            return Promotion(moved=False, reason=f"the alias was {change}"), []
        promotion, warnings = ALWAYS, move(expected=current)
        doubts.append(notice("alias_overridden", f"it had been {change}"))
    return promotion, warnings + [aliases.moved_though(offer.alias, one) for one in doubts]


def _refuse_if_touched(session: Session, offer: Offer) -> None:
    event = aliases.latest_event(session, offer.alias) if offer.since else None
    if offer.since and event and event.at and event.at > offer.since:
        raise Conflict("alias_moved", f"{quote(offer.alias)} was moved during the job")
