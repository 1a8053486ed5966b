import base64

import numpy as np
from anyio import to_thread
from fastapi import APIRouter, Request, Response

from probeserve.errors import InvalidInput, Unavailable
from schemas.batches import Embedded, EmbedItem, Item
from schemas.embeddings import Embedding, EmbeddingReply, EmbeddingRequest, EmbeddingUsage, Pooling
from schemas.models import ModelInfo
from schemas.received import Received
from service.http.bodies import BoundedRoute
from service.http.hangups import while_connected
from service.routes.context import Context, Deployment
from service.routes.inputs import Inputs
from store import models

router = APIRouter(prefix="/v1", tags=["scoring"], route_class=BoundedRoute)

_BYTES_A_VALUE = {"float": 22, "base64": 6}


@router.post("/embeddings", response_model=EmbeddingReply)
async def embed(body: EmbeddingRequest, request: Request, context: Context) -> Response:
    """OpenAI's embeddings shape: each text's pooled activations, as they are and not normalised."""
    info = await to_thread.run_sync(_find_model, context, body.model)
    layer = info.default_layer if body.layer is None else body.layer
    pooling = Pooling(**body.model_dump(include=set(Pooling.model_fields)) | {"layer": layer})
    with while_connected(request):
        inputs = await Inputs.read(request, context, body.input, "input", body.spans)
        sizes, _ = await inputs.measure(context)
        _check(body, layer, info, context.settings.max_reply_mb)
        items: list[Item] = [
            EmbedItem.model_construct(pooling=pooling, content=content, span=inputs.span(at))
            for at, content in enumerate(inputs.contents)
        ]
        costs = [size + info.width / 16 for size in sizes.values()]
        with inputs.errors_as_sent():
            results, _ = await context.batchers[info.name].score(items, costs, "input")

    def write() -> str:
        count = sum(result.num_tokens for result in results)
        data = [
            _as_embedding(at, one, inputs.received[at], body.encoding_format)
            for at, one in enumerate(results)
        ]
        usage = EmbeddingUsage(prompt_tokens=count, total_tokens=count)
        reply = EmbeddingReply(data=data, model=info.name, layer=layer, usage=usage)
        return reply.model_dump_json(exclude_none=True)

    return Response(await context.off_loop(write), media_type="application/json")


def _find_model(context: Deployment, named: str | None) -> ModelInfo:
    name = context.settings.source(named).name
    with context.database() as session:
        if info := models.find(session, name):
            return info
    raise Unavailable("no_worker", f"no scoring worker has loaded {name}")


def _check(body: EmbeddingRequest, layer: int, info: ModelInfo, max_reply_mb: int) -> None:
    info.check_layer(layer, "layer")
    if body.dimensions not in (None, info.width):
        reason = f"activations cannot be shortened, and {info.name} has {info.width}"
        raise InvalidInput("invalid_request", reason).at("dimensions")
    if body.roles and all(isinstance(content, str) for content in body.input):
        raise InvalidInput("roles_unused", "no input is a conversation").at("roles")
    size = len(body.input) * info.width * _BYTES_A_VALUE[body.encoding_format]
    if size > max_reply_mb << 20:
        limit = f"PROBESERVE_MAX_REPLY_MB is {max_reply_mb}"
        reason = f"the reply would take {size >> 20} MB, and {limit}; send fewer at once"
        raise InvalidInput("reply_too_large", reason).at("input")


def _as_embedding(index: int, found: Embedded, received: Received, encoding: str) -> Embedding:
    vector: str | list[float] = found.vector
    if encoding == "float":
        vector = np.frombuffer(base64.b64decode(found.vector), "<f4").tolist()
    warnings = received.warnings_with(found.warnings)
    return Embedding(index=index, embedding=vector, truncated=found.truncated, warnings=warnings)
