import json
import shutil
import tempfile
from pathlib import Path

from fastapi import APIRouter, Response, UploadFile

from probeserve.errors import InvalidInput, quote
from probeserve.probes import directions
from probeserve.probes import file as probe_file
from schemas.base import Name
from schemas.probes import Directions, ProbeCard
from service.http.bodies import BoundedRoute
from service.routes.context import Context, Deployment
from store import models, probes
from store.columns import new_id

router = APIRouter(prefix="/v1/probes", tags=["probes"], route_class=BoundedRoute)

_BINARY = "application/octet-stream"


@router.get("/{probe}/export", response_class=Response, responses={200: {"content": {_BINARY: {}}}})
def export_probe(probe: Name, context: Context) -> Response:
    """One safetensors file, with the card and a format version in its metadata."""
    with context.database() as session:
        stored = probes.load(session, probe)
    headers = {"Content-Disposition": f'attachment; filename="{stored.card["id"]}.safetensors"'}
    return Response(probe_file.write(stored), media_type=_BINARY, headers=headers)


@router.post("/import", status_code=201)
def import_probe(file: UploadFile, context: Context) -> ProbeCard:
    """Add an exported probe, under a new id. Its model's weights must be served here."""
    with tempfile.NamedTemporaryFile() as copy:
        shutil.copyfileobj(file.file, copy)
        copy.flush()
        stored = probe_file.read(Path(copy.name))
    try:
        card = ProbeCard.model_validate_json(json.dumps(stored.card))
        if stored.directions:
            Directions.model_validate(directions.from_bytes(stored.directions, stored.card))
    except (InvalidInput, LookupError, TypeError, ValueError):
        raise probe_file.damaged("its card or its directions cannot be read") from None
    card.id, card.imported_from, card.model = new_id("probe"), card.id, _find_model(context, card)
    with context.database.begin() as session:
        probes.save(session, stored._replace(card=card.as_dict()))
    return card


def _find_model(context: Deployment, card: ProbeCard) -> str:
    """By revision, since the same weights may lie in a folder of another name."""
    with context.database() as session:
        served = {name: models.find(session, name) for name, _ in context.settings.sources}
    matching = [name for name, info in served.items() if info and info.revision == card.revision]
    is_yet_to_load = card.model in served and served[card.model] is None
    if card.model in matching or is_yet_to_load:
        return card.model
    if matching:
        return matching[0]
    listed = ", ".join(f"{name}@{info.revision}" if info else name for name, info in served.items())
    reason = f"the probe reads {quote(card.model)} at {quote(card.revision)}; served here: {listed}"
    raise InvalidInput("model_mismatch", reason, "file")
