from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response

from probeserve.probes import directions
from schemas.base import Name
from schemas.probes import Directions, Similarity
from service.exports.directions import as_control_vector, as_safetensors, similarity
from service.routes.context import Context, Deployment
from store import probes

router = APIRouter(prefix="/v1/probes", tags=["directions"])

Count = Annotated[int, Query(ge=1, le=1024, description="How many directions, strongest first.")]
Layer = Annotated[int | None, Query(ge=0, description="Default: the first of the card's.")]

_BINARY = "application/octet-stream"
_WRITERS = {"safetensors": as_safetensors, "gguf": as_control_vector}


@router.get(
    "/{probe}/directions", response_model=Directions, responses={200: {"content": {_BINARY: {}}}}
)
def get_directions(
    probe: Name,
    context: Context,
    k: Count = 8,
    format: Literal["json", "safetensors", "gguf"] = "json",
    label: Annotated[Name | None, Query(description="Only those that raise this class.")] = None,
    layer: Layer = None,
) -> Any:
    """Unit vectors in the model's residual stream. `gguf` is a llama.cpp control vector."""
    found = _read(context, probe, k, label, layer)
    if format == "json":
        return found
    headers = {"Content-Disposition": f'attachment; filename="directions.{format}"'}
    return Response(_WRITERS[format](found), media_type=_BINARY, headers=headers)


@router.get("/{probe}/similarity/{other}")
def get_similarity(probe: Name, other: Name, context: Context, k: Count = 8) -> Similarity:
    """Compare the directions of two probes on one model, at the same layer or not."""
    return similarity(_read(context, probe, k), _read(context, other, k))


def _read(
    context: Deployment, name: str, k: int, label: str | None = None, layer: int | None = None
) -> Directions:
    with context.database() as session:
        stored = probes.load(session, name)
    found = directions.from_bytes(stored.directions, stored.card, label, k, layer)
    return Directions.model_validate(found)
