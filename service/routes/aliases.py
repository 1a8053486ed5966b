from fastapi import APIRouter
from sqlalchemy import delete, select
from sqlalchemy.exc import IntegrityError

from schemas.base import Name, Page
from schemas.probes import Alias, AliasName, AliasUpdate
from service.http.bodies import BoundedRoute
from service.http.paging import Paging
from service.routes.context import Context
from store import aliases, probes
from store.tables import AliasRecord

router = APIRouter(prefix="/v1/aliases", tags=["aliases"], route_class=BoundedRoute)


@router.put("/{name}")
def set_alias(name: AliasName, body: AliasUpdate, context: Context) -> Alias:
    """Point a name at a probe. Callers keep the name while probes are retrained."""
    try:
        with context.database.begin() as session:
            return aliases.point(session, name, probes.get_card(session, body.probe, "probe").id)
    except IntegrityError:  # deleted in between
        raise probes.not_found(body.probe, "probe") from None


@router.post("/{name}/rollback")
def roll_back_alias(name: Name, context: Context) -> Alias:
    """Point it at the first probe in its `history` again. Each call goes one further back."""
    with context.database.begin() as session:
        return aliases.roll_back(session, name)


@router.get("")
def list_aliases(page: Paging, context: Context) -> Page[Alias]:
    """By name."""
    return page.read(context, select(AliasRecord), AliasRecord.name, aliases.show)


@router.get("/{name}")
def get_alias(name: Name, context: Context) -> Alias:
    with context.database() as session:
        return aliases.show(aliases.get(session, name))


@router.delete("/{name}", status_code=204)
def delete_alias(name: Name, context: Context) -> None:
    """The probe stays."""
    with context.database.begin() as session:
        session.execute(delete(AliasRecord).filter_by(name=aliases.get(session, name).name))
