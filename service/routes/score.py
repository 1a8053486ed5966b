from fastapi import APIRouter, Request, Response
from pydantic_core import to_json

from probeserve.errors import InvalidInput, NotFound
from probeserve.probes.heads import head_of
from schemas.base import Name
from schemas.batches import ScoreOptions
from schemas.scoring import (
    LabelScore,
    Prediction,
    PredictParameters,
    PredictRequest,
    ScoreReply,
    ScoreRequest,
    TextResult,
    Usage,
)
from service.http.access import caller_of
from service.http.bodies import BoundedRoute
from service.http.hangups import while_connected
from service.routes.context import Context
from service.routes.inputs import Inputs
from service.routes.scoring import Scoring
from store import probes

router = APIRouter(prefix="/v1", tags=["scoring"], route_class=BoundedRoute)


@router.post("/score", response_model=ScoreReply)
async def score(body: ScoreRequest, request: Request, context: Context) -> Response:
    """Score texts or conversations with probes of one model, in one forward pass."""
    field = "texts" if body.texts else "conversations"
    sent = body.texts or body.conversations or []

    def write(results: list[TextResult], usage: Usage) -> str:
        # A result at a time, since pydantic holds the interpreter for the whole of a call.
        each = ",".join(result.model_dump_json(exclude_none=True) for result in results)
        return f'{{"results":[{each}],"usage":{usage.model_dump_json()}}}'

    options = ScoreOptions.model_validate(body, from_attributes=True)
    options.caller = caller_of(request.scope)
    with while_connected(request):
        inputs = await Inputs.read(request, context, sent, field, body.spans, body.on_error)
        return await Scoring(context, body.probes, inputs, options).answer(write)


@router.post("/probes/{probe}/predict", response_model=list[list[LabelScore]])
async def predict(
    probe: Name, body: PredictRequest, request: Request, context: Context
) -> Response:
    """Hugging Face's text-classification shape: for each input, its labels, likeliest first."""
    parameters = body.parameters or PredictParameters()
    options = ScoreOptions(overflow=parameters.overflow, caller=caller_of(request.scope))

    def ranked(found: Prediction) -> str:
        head = head_of(found.as_dict())
        if parameters.function_to_apply not in (None, head.activation):
            reason = f"this probe's scores come from a {head.activation}"
            raise InvalidInput("invalid_request", reason).at("parameters.function_to_apply")
        scores = head.by_label(found.as_dict())
        shown = sorted(scores.items(), key=lambda entry: -entry[1])[: parameters.top_k]
        return to_json([{"label": label, "score": value} for label, value in shown]).decode()

    def write(results: list[TextResult], usage: Usage) -> str:
        return f"[{','.join(ranked(result.predictions[probe]) for result in results)}]"

    try:
        with while_connected(request):
            inputs = await Inputs.read(request, context, body.inputs, "inputs")
            reply = await Scoring(context, [probe], inputs, options).answer(write)
    except NotFound:
        raise probes.not_found(probe) from None  # named in the path, so no field is to blame
    if codes := {notice.code for one in inputs.received for notice in one.warnings}:
        reply.headers["X-Probeserve-Warnings"] = ", ".join(sorted(codes))  # the body has no place
    return reply
