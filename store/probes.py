"""Probes and their weights."""

from collections.abc import Sequence

from sqlalchemy import Text, bindparam, select, union_all
from sqlalchemy.orm import Session

from probeserve.errors import NotFound, quote
from probeserve.probes.file import StoredProbe
from schemas.probes import ProbeCard
from store.tables import AliasRecord, ProbeRecord, WeightsRecord

_NAMES = bindparam("names", type_=Text, expanding=True)
_RESOLVE = union_all(
    select(ProbeRecord.id, ProbeRecord.id.label("target")).where(ProbeRecord.id.in_(_NAMES)),
    select(AliasRecord.name, AliasRecord.probe_id).where(AliasRecord.name.in_(_NAMES)),
)


def save(session: Session, probe: StoredProbe) -> None:
    card, weights, directions = probe
    session.add(ProbeRecord(id=card["id"], card=card))
    session.flush()
    session.add(WeightsRecord(probe_id=card["id"], weights=weights, directions=directions))


def not_found(name: str, field: str | None = None) -> NotFound:
    return NotFound("probe_not_found", f"there is no probe or alias {quote(name)}", field)


def card_of(record: ProbeRecord) -> ProbeCard:
    return ProbeCard.model_validate(record.card)


def find_card(session: Session, name: str) -> ProbeCard | None:
    record = session.get(ProbeRecord, resolve(session, [name]).get(name, name))
    return card_of(record) if record else None


def get_card(session: Session, name: str, field: str | None = None) -> ProbeCard:
    if card := find_card(session, name):
        return card
    raise not_found(name, field)


def load(session: Session, name: str) -> StoredProbe:
    card = get_card(session, name)
    if files := session.get(WeightsRecord, card.id):
        return StoredProbe(card.as_dict(), files.weights, files.directions)
    raise not_found(name)


def has_weights(session: Session, probe_id: str, weights: bytes) -> bool:
    return session.scalar(select(WeightsRecord.weights).filter_by(probe_id=probe_id)) == weights


def resolve(session: Session, names: Sequence[str]) -> dict[str, str]:
    """Ids, keyed by the id or alias as spelled, from one query. Unknown names are left out."""
    return dict(session.connection().execute(_RESOLVE, {"names": names}).all())
