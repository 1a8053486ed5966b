"""Probes and their weights."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Text, bindparam, select, union_all
from sqlalchemy.orm import Session

from probeserve.errors import NotFound, quote
from schemas.probes import ProbeCard
from store.tables import AliasRecord, ProbeRecord, WeightsRecord

_NAMES = bindparam("names", type_=Text, expanding=True)
_RESOLVE = union_all(
    select(ProbeRecord.id, ProbeRecord.id.label("target")).where(ProbeRecord.id.in_(_NAMES)),
    select(AliasRecord.name, AliasRecord.probe_id).where(AliasRecord.name.in_(_NAMES)),
)


@dataclass(frozen=True)
class StoredProbe:
    card: ProbeCard
    weights: bytes
    directions: bytes | None


def save(session: Session, probe: StoredProbe) -> None:
    probe_id = probe.card.id
    session.add(ProbeRecord(id=probe_id, card=probe.card.model_dump(mode="json")))
    session.flush()
    session.add(
        WeightsRecord(probe_id=probe_id, weights=probe.weights, directions=probe.directions)
    )


def not_found(name: str, field: str | None = None) -> NotFound:
    return NotFound("probe_not_found", f"there is no probe or alias {quote(name)}", field)


def get_card(session: Session, name: str, field: str | None = None) -> ProbeCard:
    if record := session.get(ProbeRecord, resolve(session, [name]).get(name, name)):
        return ProbeCard.model_validate(record.card)
    raise not_found(name, field)


def load(session: Session, name: str) -> StoredProbe:
    card = get_card(session, name)
    if files := session.get(WeightsRecord, card.id):
        return StoredProbe(card, files.weights, files.directions)
    raise not_found(name)


def resolve(session: Session, names: Sequence[str]) -> dict[str, str]:
    """Ids, keyed by the id or alias as spelled, from one query. Unknown names are left out."""
    return dict(session.connection().execute(_RESOLVE, {"names": names}).all())
