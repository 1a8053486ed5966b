"""Guards' policies."""

from typing import NamedTuple

from sqlalchemy import bindparam, delete, func, select
from sqlalchemy.orm import Session

from probeserve.errors import Conflict, NotFound, quote
from schemas.guards import GuardPolicy
from store.columns import new_id, utc_now
from store.database import lock_name, upsert
from store.tables import AliasRecord, GuardProbeRecord, GuardRecord

_TARGET = func.coalesce(GuardProbeRecord.probe_id, AliasRecord.probe_id)
_WITH_PROBES = (
    select(GuardRecord.id, GuardRecord.version, GuardRecord.policy, GuardProbeRecord.name, _TARGET)
    .join(GuardProbeRecord)
    .outerjoin(AliasRecord)
    .where(GuardRecord.name == bindparam("name"))
    .order_by(GuardProbeRecord.name)
)


class Current(NamedTuple):
    """A guard and its aliases at one moment."""

    id: str
    version: int
    policy: dict[str, object]
    probe_ids: dict[str, str]  # by the names in its rules


def not_found(name: str) -> NotFound:
    return NotFound("guard_not_found", f"there is no guard {quote(name)}")


def get(session: Session, name: str) -> GuardRecord:
    if record := session.get(GuardRecord, name):
        return record
    raise not_found(name)


def policy_of(record: GuardRecord) -> GuardPolicy:
    return GuardPolicy.model_validate(record.policy)


def current(session: Session, name: str) -> Current:
    """In one query, since every check makes it."""
    rows = session.connection().execute(_WITH_PROBES, {"name": name}).all()
    if not rows:
        raise not_found(name)
    guard_id, version, policy, *_ = rows[0]
    return Current(guard_id, version, policy, {probe: target for *_, probe, target in rows})


def put(
    session: Session,
    name: str,
    policy: GuardPolicy,
    probe_ids: dict[str, str],
    expected_version: int | None,
) -> None:
    lock_name(session, "guard", name)
    now, stored = utc_now(), policy.model_dump(mode="json", include=set(GuardPolicy.model_fields))
    record = session.get(GuardRecord, name, populate_existing=True)
    if record and record.policy == stored:  # so that a request can be sent again
        return
    version = record.version if record else 0
    if expected_version not in (None, version):
        reason = f"{quote(name)} is at version {version}, and was expected at {expected_version}"
        raise Conflict("guard_changed", reason)
    if_new = {"name": name, "id": new_id("guard"), "created_at": now}
    changes = {"version": version + 1, "policy": stored, "updated_at": now}
    upsert(session, GuardRecord, list(changes), **if_new, **changes)
    session.execute(delete(GuardProbeRecord).filter_by(guard=name))
    for probe, probe_id in probe_ids.items():
        target = {"probe_id": probe} if probe == probe_id else {"alias": probe}
        session.add(GuardProbeRecord(guard=name, name=probe, **target))


def remove(session: Session, name: str) -> str:
    """Gives its id, under which its log is still to be erased."""
    lock_name(session, "guard", name)
    guard_id = get(session, name).id
    lock_log(session, guard_id)
    session.execute(delete(GuardRecord).filter_by(name=name))
    return guard_id


def lock_log(session: Session, guard_id: str) -> None:
    """For whatever changes its counts and outcomes. No check waits for it."""
    lock_name(session, "log", guard_id)
