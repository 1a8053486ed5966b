"""What a guard needs of its probes and their aliases."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from probeserve.errors import Conflict, InvalidInput, listed, quote
from schemas.guards import RuleAction
from schemas.probes import ProbeCard
from store.guards.records import policy_of
from store.tables import GuardProbeRecord, GuardRecord

ALIAS_IN_USE = "alias_in_use"


def check_rule(action: RuleAction, card: ProbeCard) -> None:
    if action == "mask" and not card.head.is_per_token:
        reason = f"a `mask` rule needs a tagging probe, and {card.id} does not mark passages"
        raise InvalidInput("task_unsupported", reason)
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
    if not (guards := guards_using(session, name)):
        return
    if card and not card.head.is_per_token and (masking := _masking_with(session, guards, name)):
        fact = f"the guards {quote(masking)} mask with {quote(name)}"
        raise Conflict(ALIAS_IN_USE, f"{fact}, and {card.id} is not a tagging probe")
    if card and card.sought:
        return
    fact = f"the guards {listed(guards)} use {quote(name)}"
    if card:
        raise Conflict(ALIAS_IN_USE, f"{fact}, and {card.id} has no label to flag")
    raise Conflict(ALIAS_IN_USE, f"{fact}; change or delete them first")


def _masking_with(session: Session, guards: list[str], name: str) -> list[str]:
    query = select(GuardRecord).where(GuardRecord.name.in_(guards))
    return sorted(
        guard.name
        for guard in session.scalars(query)
        if any(rule.probe == name and rule.action == "mask" for rule in policy_of(guard).rules)
    )
