from typing import Annotated

from fastapi import APIRouter, Query
from sqlalchemy import select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from schemas.base import Name, Notice, Page
from schemas.probes import EXPECTED_PROBE, Alias, AliasEvent, AliasName, AliasUpdate
from service.http.bodies import BoundedRoute
from service.http.paging import Paging
from service.routes.context import Context
from store import aliases, probes
from store.tables import AliasEventRecord, AliasRecord

router = APIRouter(prefix="/v1/aliases", tags=["aliases"], route_class=BoundedRoute)

ExpectedProbe = Annotated[Name | None, Query(description=EXPECTED_PROBE)]


@router.put("/{name}")
def set_alias(name: AliasName, body: AliasUpdate, context: Context) -> Alias:
    """Point a name at a probe. Callers keep the name while probes are retrained."""
    try:
        with context.database.begin() as session:
            probe_id = probes.get_card(session, body.probe, "probe").id
            expected = _expected(session, body.expected_probe)
            warnings = aliases.move(session, name, "set", probe_id, expected=expected)
            return _moved(session, name, warnings)
    except IntegrityError:  # deleted in between
        raise probes.not_found(body.probe, "probe") from None


@router.post("/{name}/rollback")
def roll_back_alias(name: Name, context: Context, expected_probe: ExpectedProbe = None) -> Alias:
    """Point it at the first probe in its `history` again. Each call goes one further back."""
    with context.database.begin() as session:
        expected = _expected(session, expected_probe)
        return _moved(session, name, aliases.move(session, name, "rollback", expected=expected))


@router.get("")
def list_aliases(page: Paging, context: Context) -> Page[Alias]:
    """By name."""
    return page.read(context, select(AliasRecord), AliasRecord.name, aliases.show)


@router.get("/{name}")
def get_alias(name: Name, context: Context) -> Alias:
    with context.database() as session:
        return aliases.show(aliases.get(session, name))


@router.get("/{name}/events")
def list_alias_events(name: Name, page: Paging, context: Context) -> Page[AliasEvent]:
    """Every move, newest first. They outlast their probes, their jobs and the alias itself."""
    with context.database() as session:
        if not aliases.latest_event(session, name):
            raise aliases.not_found(name)
    query, key = select(AliasEventRecord).filter_by(alias=name), AliasEventRecord.id
    return page.read(context, query, key, AliasEvent.model_validate, descending=True)


@router.delete("/{name}", status_code=204)
def delete_alias(name: Name, context: Context, expected_probe: ExpectedProbe = None) -> None:
    """The probe and the alias's events stay."""
    with context.database.begin() as session:
        aliases.move(session, name, "delete", expected=_expected(session, expected_probe))


def _expected(session: Session, name: str | None) -> aliases.Expected:
    return probes.resolve(session, [name]).get(name, name) if name else aliases.ANYTHING


def _moved(session: Session, name: str, warnings: list[Notice]) -> Alias:
    return aliases.show(aliases.get(session, name)).model_copy(update={"warnings": warnings})
