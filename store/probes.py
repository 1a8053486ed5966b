"""Probes, their weights, and the aliases that name them."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import select, union_all
from sqlalchemy.orm import Session

from schemas.errors import NotFound, quote
from schemas.probes import Alias, ProbeCard
from store.columns import utc_now
from store.database import upsert
from store.tables import AliasRecord, ProbeRecord, WeightsRecord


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


def find_cards(session: Session, names: Sequence[str]) -> dict[str, ProbeCard]:
    """Cards by id or alias, as spelled in `names`, from one query. Unknown names are left out."""
    by_id = select(ProbeRecord.id, ProbeRecord.card).where(ProbeRecord.id.in_(names))
    by_alias = select(AliasRecord.name, ProbeRecord.card).join(ProbeRecord)
    rows = session.execute(union_all(by_id, by_alias.where(AliasRecord.name.in_(names))))
    return {name: ProbeCard.model_validate(card) for name, card in rows}


def not_found(name: str, field: str | None = None) -> NotFound:
    return NotFound("probe_not_found", f"there is no probe or alias {quote(name)}", field)


def get_card(session: Session, name: str, field: str | None = None) -> ProbeCard:
    if card := find_cards(session, [name]).get(name):
        return card
    raise not_found(name, field)


def load(session: Session, name: str) -> StoredProbe:
    card = get_card(session, name)
    if files := session.get(WeightsRecord, card.id):
        return StoredProbe(card, files.weights, files.directions)
    raise not_found(name)


def point_alias(session: Session, name: str, probe_id: str) -> Alias:
    alias = Alias(name=name, probe=probe_id, updated_at=utc_now())
    upsert(session, AliasRecord, name=name, probe_id=probe_id, updated_at=alias.updated_at)
    return alias
