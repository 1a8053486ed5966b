from collections.abc import Sequence

from fastapi import APIRouter
from fastapi.concurrency import run_in_threadpool

from schemas.errors import InvalidInput, Unavailable
from schemas.probes import ProbeCard
from schemas.scoring import ScoreReply, ScoreRequest, Usage
from schemas.tasks import ScoreItem
from schemas.texts import Content
from service.context import Context, Deployment
from store import probes

router = APIRouter(tags=["scoring"])


@router.post("/score", response_model_exclude_none=True)
async def score(body: ScoreRequest, context: Context) -> ScoreReply:
    """Score texts or conversations with probes of one model, in one forward pass."""
    field = "texts" if body.texts else "conversations"
    contents: Sequence[Content] = body.texts or body.conversations or []
    if len(contents) > (limit := context.settings.max_texts_per_request):
        reason = f"the limit is {limit} a request; received {len(contents)}"
        raise InvalidInput("too_many_texts", reason).at(field)
    cards = await run_in_threadpool(_resolve, context, body)
    model = cards[body.probes[0]].model
    if model not in context.batchers:
        raise Unavailable(
            "no_worker", f"the probes read {model}, which is not in PROBESERVE_MODELS"
        )

    ids = list({card.id: None for card in cards.values()})
    items = [ScoreItem(probes=ids, content=content, explain=body.explain) for content in contents]
    results = await context.batchers[model].score(items, field)
    for result in results:
        result.predictions = {name: result.predictions[cards[name].id] for name in body.probes}
    return ScoreReply(results=results, usage=Usage(num_tokens=sum(r.num_tokens for r in results)))


def _resolve(context: Deployment, body: ScoreRequest) -> dict[str, ProbeCard]:
    with context.database() as session:
        cards = probes.find_cards(session, body.probes)
    for at, name in enumerate(body.probes):
        if name not in cards:
            raise probes.not_found(name, f"probes[{at}]")
        card, first = cards[name], cards[body.probes[0]]
        if card.model != first.model:
            reason = f"one request reads one model; received {first.model} and {card.model}"
            raise InvalidInput("models_differ", reason).at(f"probes[{at}]")
        if body.explain and not card.capabilities.explain:
            reason = f"this {card.method} probe's output is not a sum over tokens"
            raise InvalidInput("explain_unsupported", reason).at(f"probes[{at}]")
    return cards
