from fastapi import APIRouter
from sqlalchemy import select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from schemas.base import Name, Page
from schemas.errors import NotFound, quote
from schemas.probes import Alias, AliasName, AliasUpdate
from service.context import Context
from service.paging import Paging
from store import probes
from store.tables import AliasRecord

router = APIRouter(prefix="/aliases", tags=["aliases"])


@router.put("/{name}")
def set_alias(name: AliasName, body: AliasUpdate, context: Context) -> Alias:
    """Point a name at a probe. Callers keep the name while probes are retrained."""
    try:
        with context.database.begin() as session:
            card = probes.get_card(session, body.probe, "probe")
            return probes.point_alias(session, name, card.id)
    except IntegrityError:  # deleted in between
        raise probes.not_found(body.probe, "probe") from None


@router.get("")
def list_aliases(page: Paging, context: Context) -> Page[Alias]:
    """By name."""
    return page.read(context.database, select(AliasRecord), AliasRecord.name, _show)


@router.get("/{name}")
def get_alias(name: Name, context: Context) -> Alias:
    with context.database() as session:
        return _show(_find(session, name))


@router.delete("/{name}", status_code=204)
def delete_alias(name: Name, context: Context) -> None:
    """The probe stays."""
    with context.database.begin() as session:
        session.delete(_find(session, name))


def _find(session: Session, name: str) -> AliasRecord:
    if record := session.get(AliasRecord, name):
        return record
    raise NotFound("alias_not_found", f"there is no alias {quote(name)}")


def _show(record: AliasRecord) -> Alias:
    return Alias(name=record.name, probe=record.probe_id, updated_at=record.updated_at)
