"""Names that callers keep while probes are retrained, and where each pointed before."""

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from probeserve.errors import Conflict, NotFound, quote
from schemas.probes import Alias
from store.columns import utc_now
from store.database import upsert
from store.tables import AliasRecord, HistoryRecord


def show(record: AliasRecord) -> Alias:
    history = [entry.probe_id for entry in record.history]
    return Alias(
        name=record.name, probe=record.probe_id, history=history, updated_at=record.updated_at
    )


def get(session: Session, name: str) -> AliasRecord:
    if record := session.get(AliasRecord, name, populate_existing=True):
        return record
    raise NotFound("alias_not_found", f"there is no alias {quote(name)}")


def hold(session: Session, name: str) -> str | None:
    """What it points at. Until the commit, nobody else can move it."""
    unchanged = update(AliasRecord).filter_by(name=name).values(probe_id=AliasRecord.probe_id)
    return session.scalar(unchanged.returning(AliasRecord.probe_id))


def point(session: Session, name: str, probe_id: str) -> Alias:
    # Makes the row or locks it, so that two moves at once both leave their trace.
    upsert(session, AliasRecord, ["updated_at"], name=name, probe_id=probe_id, updated_at=utc_now())
    record = get(session, name)
    if record.probe_id != probe_id:
        session.add(HistoryRecord(alias=name, probe_id=record.probe_id))
        record.probe_id = probe_id
        session.flush()
    return show(get(session, name))


def roll_back(session: Session, name: str) -> Alias:
    session.execute(update(AliasRecord).filter_by(name=name).values(updated_at=utc_now()))
    record = get(session, name)
    earlier = [entry for entry in record.history if entry.probe_id != record.probe_id]
    if not earlier:
        reason = f"{quote(name)} has no earlier probe to go back to"
        raise Conflict("no_earlier_probe", reason)
    record.probe_id = earlier[0].probe_id
    session.flush()
    undone = HistoryRecord.id >= earlier[0].id
    session.execute(delete(HistoryRecord).filter_by(alias=name).where(undone))
    return show(get(session, name))


def pointing_at(session: Session, probe_id: str) -> list[str]:
    return list(session.scalars(select(AliasRecord.name).filter_by(probe_id=probe_id)))
