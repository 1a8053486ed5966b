"""What the scoring routes share: a request's limits and cost, and its way to a batcher."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fastapi import Response

from probeserve.errors import InvalidInput, Unavailable
from probeserve.tags.masking import check_maskable
from schemas.base import ErrorDetail
from schemas.batches import Item, ScoreItem, ScoreOptions
from schemas.models import check_loaded
from schemas.probes import ProbeCard
from schemas.scoring import TextResult, Usage
from service.dispatch.costs import Cost, count_explanations, result_bytes
from service.dispatch.tag_sizes import TagSizes
from service.http.bodies import LARGE_BYTES
from service.routes.context import Deployment
from service.routes.inputs import Inputs

_SPAN_BYTES_PER_CHAR = 16


@dataclass
class Scoring:
    context: Deployment
    names: list[str]
    inputs: Inputs
    options: ScoreOptions
    masks: bool = False  # whether the reply will have masked copies
    check_card: Callable[[ProbeCard], None] | None = None  # the route's own check

    async def answer(self, write: Callable[[list[TextResult], Usage], str]) -> Response:
        context, inputs, options = self.context, self.inputs, self.options
        sizes, refused = await inputs.measure(context, options.on_error)
        self._check_explained(len(self.names) * sum(sizes.values()), "probes")
        cards = await context.cards.find_together(tuple(self.names))
        num_scores = [1 + options.per_message * turns for turns in inputs.num_turns]
        reply_bytes = sum(num_scores) * result_bytes(cards)
        self._check_probes(cards)
        self._check_reply(reply_bytes)
        reply_bytes += await self._bound_tags(cards, sizes, reply_bytes)
        explained_chars = sum(sizes.values()) * sum(map(count_explanations, cards.values()))
        self._check_explained(explained_chars, "categories")
        by_id = {card.id: card for card in cards.values()}
        cost = Cost.of(by_id.values(), options.explain)
        shared: dict[str, Any] = dict(options, probes=list(by_id))
        items: list[Item] = [
            ScoreItem.model_construct(content=inputs.contents[at], span=inputs.span(at), **shared)
            for at in sizes
        ]
        costs = [num_scores[at] * cost.per_text + sizes[at] * cost.per_char for at in sizes]
        batcher = context.batchers[cards[self.names[0]].model]
        with inputs.errors_as_sent():
            scored, num_cached = (
                await batcher.score(items, costs, inputs.field) if items else ([], 0)
            )

        def as_named() -> Response:
            for result in (result for result in scored if not result.error):
                result.predictions = {name: result.predictions[c.id] for name, c in cards.items()}
            results = dict(zip(sizes, scored, strict=True))
            results |= {at: TextResult.failed(ErrorDetail.of(why)) for at, why in refused.items()}
            for at, received in enumerate(inputs.received):
                results[at] = received.result_as_sent(results[at])
            num_tokens = sum(result.num_tokens for result in scored)
            usage = Usage(num_tokens=num_tokens, num_cached_tokens=num_cached)
            body = write([results[at] for at in sorted(results)], usage)
            return Response(body, media_type="application/json")

        span_bytes = _SPAN_BYTES_PER_CHAR * explained_chars * options.explain
        is_large = reply_bytes + span_bytes > 4 * LARGE_BYTES
        return await context.off_loop(as_named) if is_large else as_named()

    def _check_explained(self, size: int, what: str) -> None:
        if self.options.explain and size > (limit := self.context.settings.max_explained_chars):
            reason = f"characters × {what} is {size}; the limit is {limit}, so send fewer at once"
            raise InvalidInput("too_much_to_explain", reason).at("explain")

    def _check_probes(self, cards: dict[str, ProbeCard]) -> None:
        options = self.options
        taggers = [card for card in cards.values() if card.head.is_per_token]
        if self.masks:
            overflows = [options.overflow or card.overflow for card in taggers]
            check_maskable(overflows, any(self.inputs.spans))
        if options.per_message and len(taggers) == len(cards):
            taggers[0].head.require_whole_text("per_message", "per_message")
        for at, card in enumerate(cards[name] for name in self.names):
            check_loaded(max(card.layers), self.context.settings.max_layer, f"probes[{at}]")
            if self.check_card:
                self.check_card(card)
            if options.explain:
                card.head.require_whole_text("explain", f"probes[{at}]")
            if options.explain and not card.capabilities.explain:
                reason = f"this {card.method} probe's output is not a sum over tokens"
                raise InvalidInput("explain_unsupported", reason).at(f"probes[{at}]")
        if (model := cards[self.names[0]].model) not in self.context.batchers:
            reason = f"the probes were trained on {model}, which is not in PROBESERVE_MODELS"
            raise Unavailable("no_worker", reason)

    def _check_reply(self, reply_bytes: int) -> None:
        if reply_bytes > (limit := self.context.settings.max_reply_mb) << 20:
            scored = "messages" if self.options.per_message else "texts"
            reason = (
                f"probes × {scored} × classes would make a reply of {reply_bytes >> 20} MB; the "
                f"limit is {limit} MB (PROBESERVE_MAX_REPLY_MB), so send fewer at once"
            )
            raise InvalidInput("reply_too_large", reason).at(self.inputs.field)

    async def _bound_tags(
        self, cards: dict[str, ProbeCard], sizes: dict[int, int], other_bytes: int
    ) -> int:
        """The most bytes that tags and masked copies can add to the reply."""
        inputs, limit = self.inputs, self.context.settings.max_reply_mb
        of_tags = TagSizes.of(cards, has_messages=not isinstance(inputs.sent[0], str))
        room, masked_bytes = (limit << 20) - other_bytes, inputs.num_bytes * self.masks
        if (size := of_tags.at_a_glance(sum(sizes.values()), masked_bytes)) > room:
            read, masked = (inputs.contents[at] for at in sizes), inputs.sent if self.masks else []
            size = await self.context.off_loop(of_tags.by_words, read, masked, masked_bytes, room)
        if size > room:
            reason = (
                f"if each word were tagged, the reply would be over {limit} MB "
                "(PROBESERVE_MAX_REPLY_MB), so send less text at once"
            )
            raise InvalidInput("reply_too_large", reason).at(inputs.field)
        return size
