from collections.abc import Sequence

from fastapi import APIRouter

from probeserve.errors import InvalidInput, NotFound, Unavailable
from schemas.base import Name
from schemas.batches import ScoreItem
from schemas.scoring import LabelScore, PredictRequest, ScoreReply, ScoreRequest, TextResult, Usage
from schemas.texts import Content, plain_text
from service.routes.context import Context, Deployment
from store import probes

router = APIRouter(prefix="/v1", tags=["scoring"])


@router.post("/score", response_model_exclude_none=True)
async def score(body: ScoreRequest, context: Context) -> ScoreReply:
    """Score texts or conversations with probes of one model, in one forward pass."""
    field = "texts" if body.texts else "conversations"
    contents: Sequence[Content] = body.texts or body.conversations or []
    results = await _score(context, body.probes, contents, field, body.explain)
    return ScoreReply(results=results, usage=Usage(num_tokens=sum(r.num_tokens for r in results)))


@router.post("/probes/{probe}/predict")
async def predict(probe: Name, body: PredictRequest, context: Context) -> list[list[LabelScore]]:
    """Hugging Face's text-classification shape: for each input, its labels, likeliest first."""
    try:
        results = await _score(context, [probe], body.inputs, "inputs", explain=False)
    except NotFound:
        raise probes.not_found(probe) from None  # named in the path, so no field is to blame
    replies = []
    for result in results:
        found = result.predictions[probe]
        scores = found.probabilities or {"value": found.value or 0.0}
        ranked = sorted(scores.items(), key=lambda entry: -entry[1])
        shown = ranked[: body.parameters.top_k] if body.parameters else ranked
        replies.append([LabelScore(label=label, score=value) for label, value in shown])
    return replies


async def _score(
    context: Deployment, names: list[str], contents: Sequence[Content], field: str, explain: bool
) -> list[TextResult]:
    if len(contents) > (limit := context.settings.max_texts_per_request):
        reason = f"the limit is {limit} a request; received {len(contents)}"
        raise InvalidInput("too_many_texts", reason).at(field)
    for at, content in enumerate(contents):
        context.settings.check_length(content, f"{field}[{at}]")
    if explain:
        _check_explainable(contents, len(names), context.settings.max_explained_chars)
    cards = await context.cards.find_together(tuple(names))
    for at, card in enumerate(cards[name] for name in names):
        if explain and not card.capabilities.explain:
            reason = f"this {card.method} probe's output is not a sum over tokens"
            raise InvalidInput("explain_unsupported", reason).at(f"probes[{at}]")
    if (model := cards[names[0]].model) not in context.batchers:
        reason = f"the probes read {model}, which is not in PROBESERVE_MODELS"
        raise Unavailable("no_worker", reason)

    ids = list({card.id: None for card in cards.values()})
    items = [ScoreItem(probes=ids, content=content, explain=explain) for content in contents]
    results = await context.batchers[model].score(items, field)
    for result in results:
        result.predictions = {name: result.predictions[cards[name].id] for name in names}
    return results


def _check_explainable(contents: Sequence[Content], num_probes: int, limit: int) -> None:
    if (size := num_probes * sum(len(plain_text(content)) for content in contents)) > limit:
        reason = f"characters × probes is {size}; the limit is {limit}, so send fewer at once"
        raise InvalidInput("too_much_to_explain", reason).at("explain")
