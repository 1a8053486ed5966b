from fastapi import APIRouter, Request, Response

from schemas.batches import ScoreOptions
from schemas.scoring import ScoreReply, ScoreRequest, TextResult, Usage
from service.http.access import caller_of
from service.http.bodies import BoundedRoute
from service.http.hangups import while_connected
from service.routes.context import Context
from service.routes.inputs import Inputs
from service.routes.masks import written_with_masks
from service.routes.scoring import Scoring

router = APIRouter(prefix="/v1", tags=["scoring"], route_class=BoundedRoute)


@router.post("/score", response_model=ScoreReply)
async def score(body: ScoreRequest, request: Request, context: Context) -> Response:
    """Score texts or conversations with probes of one model, in one forward pass."""
    field = "texts" if body.texts else "conversations"
    sent = body.texts or body.conversations or []

    def write(results: list[TextResult], usage: Usage) -> str:
        # A result at a time, since pydantic holds the interpreter for the whole of a call.
        if body.mask:
            each = ",".join(map(written_with_masks, results, sent))
        else:
            each = ",".join(result.model_dump_json(exclude_none=True) for result in results)
        return f'{{"results":[{each}],"usage":{usage.model_dump_json()}}}'

    options = ScoreOptions.model_validate(body, from_attributes=True)
    options.caller = caller_of(request.scope)
    with while_connected(request):
        inputs = await Inputs.read(request, context, sent, field, body.spans, body.on_error)
        return await Scoring(context, body.probes, inputs, options, body.mask).answer(write)
