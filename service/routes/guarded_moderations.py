"""OpenAI's moderation shape for a guard: each input is a check, flagged unless it is allowed."""

import asyncio

from fastapi import Request

from planning.heads import rules_of
from probeserve.errors import NotFound
from probeserve.shapes.omissions import REPLACEMENT, UNSTORABLE
from schemas.guards import CheckReply
from schemas.moderations import Moderation
from service.guarding.checker import Check
from service.guarding.policies import ResolvedGuard
from service.http.access import caller_of
from service.http.bodies import is_large
from service.http.hangups import while_connected
from service.routes.context import Deployment
from service.routes.inputs import check_count

GUARD_PREFIX = "guard:"


async def moderate_with_guard(
    name: str, texts: list[str], request: Request, context: Deployment
) -> list[Moderation]:
    check_count(len(texts), context.settings, "input")
    caller, are_large = caller_of(request.scope), await is_large(request)
    with while_connected(request):
        try:
            guard = await context.policies.find_together(name)
        except NotFound as error:
            raise error.at("model") from None
        checks = (Check(text, caller, is_large=are_large) for text in texts)
        replies = await asyncio.gather(*(context.checker.check(guard, one) for one in checks))
    return [_moderation(guard, reply) for reply in replies]


def _moderation(guard: ResolvedGuard, reply: CheckReply) -> Moderation:
    """Callers block on categories too, so a `log` rule has none. Nor has a rule that failed."""
    scores, flags = dict[str, float](), dict[str, bool]()
    for result in reply.rules:
        if result.action == "log" or result.status == "failed":
            continue
        card = guard.cards[result.probe]
        categories = rules_of(card.head).moderation_categories(result.probe, card.positive_label)
        for category, label in categories.items():
            score, is_flagged = 0.0, False  # of a blank text
            if result.prediction:
                found = result.prediction.as_dict()
                score, is_flagged = (
                    found["probabilities"][label],
                    card.head.is_flagged(found, label),
                )
            scores[category] = max(scores.get(category, 0), score)
            flags[category] = flags.get(category, False) or is_flagged
    return Moderation(
        flagged=reply.action != "allow",  # OpenAI's clients know nothing of `masked_text`
        categories=flags,
        category_scores=scores,
        category_applied_input_types={category: ["text"] for category in flags},
        warnings=reply.warnings,
        decision=reply.id,
        error=reply.error,
        masked_text=reply.text and UNSTORABLE.sub(REPLACEMENT, reply.text),
    )
