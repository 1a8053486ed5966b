"""Names that callers keep while probes are retrained. Only `move` changes one."""

from enum import Enum
from typing import Literal

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from probeserve.errors import Conflict, NotFound, quote
from schemas.base import Notice, notice
from schemas.probes import MAX_HISTORY, Alias, AliasAction
from store import probes
from store.alias_checks import differences
from store.columns import utc_now
from store.database import lock_name, upsert
from store.guards import needs
from store.tables import AliasEventRecord, AliasRecord, HistoryRecord, ProbeRecord


class _Unset(Enum):
    ANYTHING = "anything"


ANYTHING: Literal[_Unset.ANYTHING] = _Unset.ANYTHING
Expected = str | _Unset | None  # None: that there is no such alias


def move(
    session: Session,
    name: str,
    action: AliasAction,
    probe_id: str | None = None,
    *,
    expected: Expected,
    job_id: str | None = None,
) -> list[Notice]:
    """Compares, checks, sets and logs. The warnings say how the new probe differs from the old.

    A rollback finds its own probe, and a deletion has none. A refusal has written nothing, so the
    caller's transaction can go on.
    """
    lock_name(session, "alias", name)
    current = target(session, name)
    if expected not in (ANYTHING, current):
        now = f"points at {current}" if current else "does not exist"
        then = f"to point at {quote(expected)}" if expected else "not to exist"
        raise Conflict("alias_moved", f"{quote(name)} {now}, and was expected {then}")
    if current is None and probe_id is None:
        raise not_found(name)

    if action == "rollback":
        earlier = _earlier(session, name, current)
        probe_id, undone = earlier.probe_id, HistoryRecord.id >= earlier.id
    if probe_id == current:
        return []
    card, found = probes.get_card(session, probe_id) if probe_id else None, []
    needs.check_alias(session, name, card)
    if current and card:
        found = differences(probes.get_card(session, current), card)
        if action == "rollback":
            session.execute(delete(HistoryRecord).filter_by(alias=name).where(undone))
        else:
            session.add(HistoryRecord(alias=name, probe_id=current))

    at = utc_now()
    if probe_id:
        changed = ["probe_id", "updated_at"]
        upsert(session, AliasRecord, changed, name=name, probe_id=probe_id, updated_at=at)
    else:
        session.execute(delete(AliasRecord).filter_by(name=name))
    session.add(AliasEventRecord(alias=name, at=at, action=action, probe=probe_id, job=job_id))
    session.flush()
    return [moved_though(name, difference) for difference in found]


def moved_though(name: str, doubt: Notice) -> Notice:
    return notice(doubt.code, f"{quote(name)} moved, though {doubt.message}")


def _earlier(session: Session, name: str, current: str | None) -> HistoryRecord:
    """Its probe is held, so that nobody deletes it before the commit."""
    others = get(session, name).history.filter(HistoryRecord.probe_id != current).join(ProbeRecord)
    if found := others.with_for_update(read=True, of=ProbeRecord).first():
        return found
    raise Conflict("no_earlier_probe", f"{quote(name)} has no earlier probe to go back to")


def not_found(name: str) -> NotFound:
    return NotFound("alias_not_found", f"there is no alias {quote(name)}")


def get(session: Session, name: str) -> AliasRecord:
    if record := session.get(AliasRecord, name, populate_existing=True):
        return record
    raise not_found(name)


def show(record: AliasRecord) -> Alias:
    history = [entry.probe_id for entry in record.history.limit(MAX_HISTORY)]
    return Alias(
        name=record.name, probe=record.probe_id, history=history, updated_at=record.updated_at
    )


def target(session: Session, name: str) -> str | None:
    return session.scalar(select(AliasRecord.probe_id).filter_by(name=name))


def latest_event(session: Session, name: str) -> AliasEventRecord | None:
    events = select(AliasEventRecord).filter_by(alias=name)
    return session.scalar(events.order_by(AliasEventRecord.id.desc()).limit(1))


def pointing_at(session: Session, probe_id: str) -> list[str]:
    return list(session.scalars(select(AliasRecord.name).filter_by(probe_id=probe_id)))
