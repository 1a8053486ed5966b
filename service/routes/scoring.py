"""What the scoring routes share: a request's limits and cost, and its way to a batcher."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from fastapi import Response

from probeserve.errors import InvalidInput, Unavailable
from schemas.batches import ScoreItem
from schemas.probes import ProbeCard
from schemas.scoring import TextResult
from schemas.texts import Content
from service.dispatch.costs import Cost, result_bytes
from service.http.bodies import LARGE_BYTES
from service.routes.context import Deployment, Result

_MANY_TURNS = 5000
_SPAN_BYTES_PER_CHAR = 16


@dataclass
class Scoring:
    context: Deployment
    names: list[str]
    contents: Sequence[Content]
    field: str
    explain: bool = False

    async def answer(self, write: Callable[[list[TextResult]], str]) -> Response:
        context, count = self.context, len(self.contents)
        if count > (limit := context.settings.max_texts_per_request):
            reason = f"the limit is {limit} a request; received {count}"
            raise InvalidInput("too_many_texts", reason).at(self.field)
        num_turns = sum(len(content) for content in self.contents if not isinstance(content, str))
        sizes = await self._run(self._measure, is_large=num_turns > _MANY_TURNS)

        cards = await context.cards.find_together(tuple(self.names))
        reply_bytes = count * result_bytes(cards)
        self._check_probes(cards, reply_bytes)
        by_id = {card.id: card for card in cards.values()}
        cost, ids = Cost.of(by_id.values(), self.explain), list(by_id)
        items = [
            ScoreItem.model_construct(probes=ids, content=content, explain=self.explain)
            for content in self.contents
        ]
        costs = [cost.per_text + size * cost.per_char for size in sizes]
        results = await context.batchers[cards[self.names[0]].model].score(items, costs, self.field)

        def as_named() -> Response:
            for result in results:
                result.predictions = {name: result.predictions[c.id] for name, c in cards.items()}
            return Response(write(results), media_type="application/json")

        span_bytes = _SPAN_BYTES_PER_CHAR * sum(sizes) * len(cards) * self.explain
        return await self._run(as_named, is_large=reply_bytes + span_bytes > 4 * LARGE_BYTES)

    async def _run(self, work: Callable[[], Result], is_large: bool) -> Result:
        return await self.context.off_loop(work) if is_large else work()

    def _measure(self) -> list[int]:
        settings = self.context.settings
        sizes = [
            settings.check_length(c, f"{self.field}[{at}]") for at, c in enumerate(self.contents)
        ]
        size, limit = len(self.names) * sum(sizes), settings.max_explained_chars
        if self.explain and size > limit:
            reason = f"characters × probes is {size}; the limit is {limit}, so send fewer at once"
            raise InvalidInput("too_much_to_explain", reason).at("explain")
        return sizes

    def _check_probes(self, cards: dict[str, ProbeCard], reply_bytes: int) -> None:
        for at, card in enumerate(cards[name] for name in self.names):
            if self.explain and not card.capabilities.explain:
                reason = f"this {card.method} probe's output is not a sum over tokens"
                raise InvalidInput("explain_unsupported", reason).at(f"probes[{at}]")
        if reply_bytes > (limit := self.context.settings.max_reply_mb) << 20:
            reason = (
                f"probes × texts × classes would make a reply of {reply_bytes >> 20} MB; the limit "
                f"is {limit} MB (PROBESERVE_MAX_REPLY_MB), so send fewer at once"
            )
            raise InvalidInput("reply_too_large", reason).at(self.field)
        if (model := cards[self.names[0]].model) not in self.context.batchers:
            reason = f"the probes read {model}, which is not in PROBESERVE_MODELS"
            raise Unavailable("no_worker", reason)
