"""What a guard needs of its probes and their aliases."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from probeserve.errors import Conflict, InvalidInput, quote
from schemas.probes import ProbeCard
from store.tables import GuardProbeRecord

ALIAS_IN_USE = "alias_in_use"


def check_flags(card: ProbeCard) -> None:
    if not card.sought:
        reason = f"{card.id} has no label to flag, so a guard cannot use it"
        way_on = "train or calibrate a classifier with a label to flag"
        raise InvalidInput("positive_label_required", f"{reason}; {way_on}")


def guards_using(session: Session, name: str) -> list[str]:
    """Those with a rule that names this alias or this id."""
    users = select(GuardProbeRecord.guard).filter_by(name=name).order_by(GuardProbeRecord.guard)
    return list(session.scalars(users))


def check_alias(session: Session, name: str, card: ProbeCard | None) -> None:
    """Before it moves to that probe, or with none, before it is deleted."""
    if (card and card.sought) or not (guards := guards_using(session, name)):
        return
    fact = f"the guards {quote(guards)} use {quote(name)}"
    if card:
        raise Conflict(ALIAS_IN_USE, f"{fact}, and {card.id} has no label to flag")
    raise Conflict(ALIAS_IN_USE, f"{fact}; change or delete them first")
