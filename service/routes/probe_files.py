import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from fastapi import APIRouter, Response, UploadFile

from probeserve.errors import InvalidInput, quote
from schemas.base import Name
from schemas.probes import ProbeCard
from service.routes.context import Context, Deployment
from store import models, probe_files, probes
from store.columns import new_id

router = APIRouter(prefix="/v1/probes", tags=["probes"])

_BINARY = "application/octet-stream"


@router.get("/{probe}/export", response_class=Response, responses={200: {"content": {_BINARY: {}}}})
def export_probe(probe: Name, context: Context) -> Response:
    """One safetensors file, with the card and a format version in its metadata."""
    with context.database() as session:
        stored = probes.load(session, probe)
    headers = {"Content-Disposition": f'attachment; filename="{stored.card.id}.safetensors"'}
    return Response(probe_files.write(stored), media_type=_BINARY, headers=headers)


@router.post("/import", status_code=201)
def import_probe(file: UploadFile, context: Context) -> ProbeCard:
    """Add an exported probe, under a new id. Its model's weights must be served here."""
    with tempfile.NamedTemporaryFile() as copy:
        shutil.copyfileobj(file.file, copy)
        copy.flush()
        stored = probe_files.read(Path(copy.name))
    here = {"id": new_id("probe"), "model": _find_model(context, stored.card)}
    card = stored.card.model_copy(update=here | {"imported_from": stored.card.id})
    with context.database.begin() as session:
        probes.save(session, replace(stored, card=card))
    return card


def _find_model(context: Deployment, card: ProbeCard) -> str:
    """By revision, since the same weights may lie in a folder of another name."""
    with context.database() as session:
        served = {name: models.find(session, name) for name, _ in context.settings.sources}
    for name, info in sorted(served.items(), key=lambda entry: entry[0] != card.model):
        if info.revision == card.revision if info else name == card.model:
            return name
    listed = ", ".join(f"{name}@{info.revision}" if info else name for name, info in served.items())
    reason = f"the probe reads {quote(card.model)} at {quote(card.revision)}; served here: {listed}"
    raise InvalidInput("model_mismatch", reason, "file")
