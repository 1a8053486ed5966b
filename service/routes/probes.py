from fastapi import APIRouter
from sqlalchemy import select
from sqlalchemy.exc import IntegrityError

from probeserve.errors import Conflict, quote
from schemas.base import Name, Page
from schemas.probes import ProbeCard
from service.http.paging import Paging
from service.routes.context import Context
from store import aliases, jobs, probes
from store.guards import needs
from store.tables import ProbeRecord

router = APIRouter(prefix="/v1/probes", tags=["probes"])


@router.get("")
def list_probes(page: Paging, context: Context, job: Name | None = None) -> Page[ProbeCard]:
    """Newest first. With `job`, those whose card names it."""
    query = select(ProbeRecord)
    if job:
        query = query.where(ProbeRecord.card["job"].as_string() == job)
    return page.read(context, query, ProbeRecord.id, probes.card_of, descending=True)


@router.get("/{probe}")
def get_probe(probe: Name, context: Context) -> ProbeCard:
    """The card of a probe, named by its id or an alias."""
    with context.database() as session:
        return probes.get_card(session, probe)


@router.delete("/{probe}", status_code=204)
def delete_probe(probe: Name, context: Context) -> None:
    """Refused while an alias points at the probe, or a job or a guard needs it."""
    probe_id = get_probe(probe, context).id
    try:
        with context.database.begin() as session:
            jobs.delete_input(session, ProbeRecord, probe_id, "probe_in_use")
    except IntegrityError:
        with context.database() as session:
            names = aliases.pointing_at(session, probe_id)
            guards = needs.guards_using(session, probe_id)
        if guards:
            reason = f"the guards {quote(guards)} use {probe_id}; change or delete them first"
            raise Conflict("probe_in_use", reason) from None
        reason = f"the aliases {quote(names)} point at {probe_id}; move or delete them first"
        raise Conflict("probe_has_alias", reason) from None
