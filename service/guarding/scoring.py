"""Scoring the rules that one model serves. Whatever goes wrong becomes a rule's own error."""

import asyncio
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field

from probeserve.errors import InvalidInput, ProbeserveError, Unavailable
from schemas.base import ErrorDetail, Notice
from schemas.batches import MAY_BE_OF_ONE_TEXT, RulesItem
from schemas.scoring import Prediction, TextResult
from schemas.texts import Content, count_chars
from service.dispatch.batcher import Batcher
from service.dispatch.costs import Cost
from service.guarding.policies import ResolvedGuard

logger = logging.getLogger(__name__)


@dataclass
class Scored:
    predictions: dict[int, Prediction] = field(default_factory=dict)  # by the rule's index
    warnings: list[Notice] = field(default_factory=list)
    num_tokens: int = 0
    num_cached_tokens: int = 0
    shortened: set[int] = field(default_factory=set)  # rules whose model left out some reasoning

    def add(self, other: "Scored") -> None:
        self.predictions |= other.predictions
        self.shortened |= other.shortened
        self.warnings += [one for one in other.warnings if one not in self.warnings]
        self.num_tokens = max(self.num_tokens, other.num_tokens)
        self.num_cached_tokens = max(self.num_cached_tokens, other.num_cached_tokens)


def failed(guard: ResolvedGuard, indices: list[int], error: ProbeserveError) -> Scored:
    detail = ErrorDetail.of(error)
    return Scored({at: Prediction(probe=guard.rules[at].probe_id, error=detail) for at in indices})


@dataclass
class RuleScoring:
    batchers: Mapping[str, Batcher]
    guard: ResolvedGuard
    content: Content
    caller: str

    async def score(self, model: str, indices: list[int]) -> Scored:
        seconds = self.guard.policy.timeout_seconds
        try:
            async with asyncio.timeout(seconds):
                return await self._together_or_apart(model, indices)
        except TimeoutError:
            reason = f"the rule took over the guard's limit of {seconds} s"
            return failed(self.guard, indices, Unavailable("check_timed_out", reason))

    async def _together_or_apart(self, model: str, indices: list[int]) -> Scored:
        try:
            return await self._together(model, indices)
        except ProbeserveError as error:
            if len(indices) == 1 or error.code not in MAY_BE_OF_ONE_TEXT:
                return failed(self.guard, indices, error)
        except Exception as error:
            logger.exception("unexpected error in a check")
            reason = f"the check met an unexpected error: {type(error).__name__}"
            return failed(self.guard, indices, ProbeserveError("internal_error", reason))
        scored = Scored()  # one probe may have brought the others down
        for at in sorted(indices, key=lambda at: self.guard.rules[at].action == "log"):
            scored.add(await self._together_or_apart(model, [at]))
        return scored

    async def _together(self, model: str, indices: list[int]) -> Scored:
        if model not in self.batchers:
            reason = f"the probe was trained on {model}, which is not in PROBESERVE_MODELS"
            raise Unavailable("no_worker", reason)
        rules = [self.guard.rules[at] for at in indices]
        item = RulesItem.model_construct(
            content=self.content,
            probes=[rule.probe_id for rule in rules],
            roles_by_probe=[list(rule.roles) if rule.roles else None for rule in rules],
            caller=self.caller,
        )
        cost = Cost.of_rules([self.guard.cards[rule.probe] for rule in rules])
        size = cost.per_text + cost.per_char * count_chars(self.content)
        try:
            results, num_cached = await self.batchers[model].score([item], [size], "content")
        except InvalidInput as error:
            raise InvalidInput(error.code, error.reason) from None
        result: TextResult = results[0]
        predictions = {at: result.predictions[str(k)] for k, at in enumerate(indices)}
        warnings = result.warnings or []
        is_shortened = any(one.code == "message_shortened" for one in warnings)
        shortened = set(indices if is_shortened else ())
        return Scored(predictions, warnings, result.num_tokens, num_cached, shortened)
