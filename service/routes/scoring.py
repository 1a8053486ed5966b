"""What the scoring routes share: a request's limits and cost, and its way to a batcher."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from fastapi import Response

from probeserve.errors import InvalidInput, Unavailable
from probeserve.spans import check_span, with_spans
from schemas.batches import ScoreItem, ScoreOptions
from schemas.errors import ErrorDetail
from schemas.models import check_loaded
from schemas.probes import ProbeCard
from schemas.scoring import TextResult, Usage
from schemas.texts import Content, TextSpan, plain_span
from service.dispatch.costs import Cost, count_explanations, result_bytes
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
    options: ScoreOptions
    spans: Sequence[TextSpan | None] | None = None

    async def answer(self, write: Callable[[list[TextResult], Usage], str]) -> Response:
        context, options, count = self.context, self.options, len(self.contents)
        sizes, results = await self.measure()
        cards = await context.cards.find_together(tuple(self.names))
        num_scores = [1 + options.per_message * own for own in self._turns]
        reply_bytes = sum(num_scores) * result_bytes(cards)
        self._check_probes(cards, reply_bytes)
        explained_chars = sum(sizes.values()) * sum(map(count_explanations, cards.values()))
        self._check_explained(explained_chars, "categories")
        by_id = {card.id: card for card in cards.values()}
        cost = Cost.of(by_id.values(), options.explain)
        shared: dict[str, Any] = dict(options, probes=list(by_id))
        items = [self.item(at, shared) for at in sizes]
        costs = [num_scores[at] * cost.per_text + sizes[at] * cost.per_char for at in sizes]
        batcher = context.batchers[cards[self.names[0]].model]
        scored, num_cached = await batcher.score(items, costs, self.field) if items else ([], 0)
        results |= zip(sizes, scored, strict=True)

        def as_named() -> Response:
            for result in (result for result in results.values() if not result.error):
                result.predictions = {name: result.predictions[c.id] for name, c in cards.items()}
            usage = Usage(
                num_tokens=sum(r.num_tokens for r in scored), num_cached_tokens=num_cached
            )
            body = write([results[at] for at in range(count)], usage)
            return Response(body, media_type="application/json")

        span_bytes = _SPAN_BYTES_PER_CHAR * explained_chars * options.explain
        return await self._run(as_named, is_large=reply_bytes + span_bytes > 4 * LARGE_BYTES)

    async def measure(self) -> tuple[dict[int, int], dict[int, TextResult]]:
        """By index: the sizes of the texts to score, and the results of those that cannot be."""
        if (count := len(self.contents)) > (limit := self.context.settings.max_texts_per_request):
            reason = f"the limit is {limit} a request; received {count}"
            raise InvalidInput("too_many_texts", reason).at(self.field)
        return await self._run(self._measure, is_large=sum(self._turns) > _MANY_TURNS)

    def item(self, at: int, shared: dict[str, Any]) -> ScoreItem:
        span = self.spans[at] if self.spans else None
        return ScoreItem.model_construct(content=self.contents[at], span=span, **shared)

    @property
    def _turns(self) -> list[int]:
        return [0 if isinstance(content, str) else len(content) for content in self.contents]

    async def _run(self, work: Callable[[], Result], is_large: bool) -> Result:
        return await self.context.off_loop(work) if is_large else work()

    def _measure(self) -> tuple[dict[int, int], dict[int, TextResult]]:
        settings, sizes, refused = self.context.settings, {}, {}
        spans = None if self.spans is None else list(map(plain_span, self.spans))
        for at, (content, span) in enumerate(with_spans(self.contents, spans)):
            try:
                if isinstance(content, str) and not content.strip():
                    raise InvalidInput("text_empty", "the text is empty")
                if span:
                    check_span(content, span)
                sizes[at] = settings.check_length(self.contents[at])
            except InvalidInput as error:
                if self.options.on_error == "fail":
                    field = "spans" if error.code == "span_invalid" else self.field
                    raise error.at(f"{field}[{at}]") from None
                refused[at] = TextResult.failed(ErrorDetail.of(error))
        self._check_explained(len(self.names) * sum(sizes.values()), "probes")
        return sizes, refused

    def _check_explained(self, size: int, what: str) -> None:
        if self.options.explain and size > (limit := self.context.settings.max_explained_chars):
            reason = f"characters × {what} is {size}; the limit is {limit}, so send fewer at once"
            raise InvalidInput("too_much_to_explain", reason).at("explain")

    def _check_probes(self, cards: dict[str, ProbeCard], reply_bytes: int) -> None:
        for at, card in enumerate(cards[name] for name in self.names):
            check_loaded(max(card.layers), self.context.settings.max_layer, f"probes[{at}]")
            if self.options.explain and not card.capabilities.explain:
                reason = f"this {card.method} probe's output is not a sum over tokens"
                raise InvalidInput("explain_unsupported", reason).at(f"probes[{at}]")
        if reply_bytes > (limit := self.context.settings.max_reply_mb) << 20:
            scored = "messages" if self.options.per_message else "texts"
            reason = (
                f"probes × {scored} × classes would make a reply of {reply_bytes >> 20} MB; the "
                f"limit is {limit} MB (PROBESERVE_MAX_REPLY_MB), so send fewer at once"
            )
            raise InvalidInput("reply_too_large", reason).at(self.field)
        if (model := cards[self.names[0]].model) not in self.context.batchers:
            reason = f"the probes read {model}, which is not in PROBESERVE_MODELS"
            raise Unavailable("no_worker", reason)
