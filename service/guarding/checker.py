"""A check from start to end: the guard, the text, each model's rules, the reply and the log."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeVar

from probeserve.errors import InvalidInput, Unavailable
from probeserve.shapes.reading import Reading
from schemas.guards import CheckReply, Scalar
from schemas.received import Received, receive
from schemas.settings import Settings
from service.dispatch.batcher import Batcher
from service.guarding.entries import entry_of
from service.guarding.log import DecisionLog
from service.guarding.policies import ResolvedGuard
from service.guarding.scoring import RuleScoring, Scored, failed
from service.guarding.verdicts import ApplyMask, Judging
from store.columns import new_id
from store.guards.decisions import ID_PREFIX
from store.guards.needs import check_rule
from store.guards.writing import digest_of, metadata_digests

_SHADOW_SECONDS = 1  # how long a reply waits for models that have only `log` rules
_MANY_MESSAGES = 200
_ABANDONED = Unavailable("check_abandoned", "nobody waited for the rule's result")
_MANY_TAGS = 200

Result = TypeVar("Result")


class OffLoop(Protocol):
    def __call__(self, work: Callable[[], Result], /) -> Awaitable[Result]: ...


@dataclass
class Check:
    sent: str | list[Any]
    caller: str
    metadata: Mapping[str, Scalar] = field(default_factory=dict)
    stream: str | None = None
    is_large: bool = False
    apply_mask: ApplyMask | None = None

    @property
    def is_long(self) -> bool:
        return self.is_large or (isinstance(self.sent, list) and len(self.sent) > _MANY_MESSAGES)


class _Unfinished(NamedTuple):
    """A check whose caller has its answer or has gone, and whose decision waits for rules."""

    guard: ResolvedGuard
    check: Check
    late: list[asyncio.Task[Scored]]

    def matches(self, name: str, metadata: Mapping[str, Scalar]) -> bool:
        own, wanted = (set(metadata_digests(name, one)) for one in (self.check.metadata, metadata))
        return self.guard.name == name and wanted <= own


class Checker:
    def __init__(
        self,
        settings: Settings,
        batchers: Mapping[str, Batcher],
        log: DecisionLog,
        off_loop: OffLoop,
    ) -> None:
        self._settings, self._batchers, self._log = settings, batchers, log
        self._off_loop = off_loop
        self._finishing: dict[asyncio.Task[None], _Unfinished] = {}

    async def check(self, guard: ResolvedGuard, check: Check) -> CheckReply:
        """It raises nothing for the text or for a worker: those are its rules' failures."""
        judging = await self._begin(guard, check)
        judging.apply_mask = check.apply_mask
        live, shadow = self._start_scoring(judging, check.caller)
        try:
            if live:
                await asyncio.wait(live)
                await self._mask(judging, check, live)
            if shadow:
                patience = _SHADOW_SECONDS if guard.policy.is_live else None
                await asyncio.wait(shadow, timeout=patience)
        except asyncio.CancelledError:
            for task in live + shadow:
                task.cancel()
            # The caller may have gone on without an answer, which the log must show.
            self._record_when_done(judging, check, live + shadow)
            raise
        late = [task for task in shadow if not task.done()]
        for task in live + shadow:
            if task.done():
                judging.scored.add(task.result())
        reply = judging.reply()
        if late:
            self._record_when_done(judging, check, late)
        else:
            self._record(judging, check, reply)
        return reply

    async def finish_all(self) -> None:
        """Gives the log the decisions that wait for `log` rules, which fail."""
        await self._finish(list(self._finishing))

    async def finish_matching(self, name: str, metadata: Mapping[str, Scalar]) -> None:
        """The same, for those of one guard that have all of this metadata."""
        waiting = self._finishing.items()
        await self._finish([task for task, one in waiting if one.matches(name, metadata)])

    async def _finish(self, finishing: list[asyncio.Task[None]]) -> None:
        for task in finishing:
            for late in self._finishing[task].late:
                late.cancel()
        if finishing:
            await asyncio.wait(finishing)

    async def _mask(self, judging: Judging, check: Check, live: list[asyncio.Task[Scored]]) -> None:
        """Ahead of the reply, if it would hold up other callers."""
        for task in live:
            judging.scored.add(task.result())
        is_slow = check.is_long or len(judging.tags_to_mask) > _MANY_TAGS
        if is_slow and judging.has_read_for_masks:
            await self._off_loop(judging.prepare_mask)

    async def _begin(self, guard: ResolvedGuard, check: Check) -> Judging:
        decision_id, read = new_id(ID_PREFIX), partial(self._read, check.sent)
        try:
            received = await self._off_loop(read) if check.is_long else read()
        except InvalidInput as error:
            all_failed = failed(guard, list(range(len(guard.rules))), error)
            nothing = Received(Reading(""))
            return Judging(decision_id, guard, check.sent, nothing, all_failed, is_readable=False)
        return Judging(decision_id, guard, check.sent, received, Scored())

    def _read(self, sent: str | list[Any]) -> Received:
        received = receive(sent, self._settings)
        self._settings.check_length(received.content)
        return received

    def _start_scoring(
        self, judging: Judging, caller: str
    ) -> tuple[list[asyncio.Task[Scored]], list[asyncio.Task[Scored]]]:
        """A task for each model with text to read: first those with a live rule, then the rest."""
        guard, by_model = judging.guard, dict[str, list[int]]()
        for at, rule in enumerate(guard.rules if judging.is_readable else []):
            try:
                check_rule(rule.action, guard.cards[rule.probe])
                by_model.setdefault(guard.cards[rule.probe].model, []).append(at)
            except InvalidInput as error:
                judging.scored.add(failed(guard, [at], error))
        scoring = RuleScoring(self._batchers, guard, judging.received.content, caller)
        live, shadow = list[asyncio.Task[Scored]](), list[asyncio.Task[Scored]]()
        for model, indices in by_model.items():
            reading = [guard.rules[at] for at in indices if judging.has_text_for(guard.rules[at])]
            if reading:
                is_live = any(rule.is_live for rule in reading)
                task = asyncio.create_task(scoring.score(model, indices))
                (live if is_live else shadow).append(task)
        return live, shadow

    def _record_when_done(
        self, judging: Judging, check: Check, late: list[asyncio.Task[Scored]]
    ) -> None:
        finishing = asyncio.create_task(self._record_later(judging, check, late))
        self._finishing[finishing] = _Unfinished(judging.guard, check, late)
        finishing.add_done_callback(self._finishing.pop)

    async def _record_later(
        self, judging: Judging, check: Check, late: list[asyncio.Task[Scored]]
    ) -> None:
        await asyncio.wait(late)
        for task in late:
            if not task.cancelled():
                judging.scored.add(task.result())
        indices = range(len(judging.guard.rules))
        unscored = [at for at in indices if at not in judging.scored.predictions]
        judging.scored.add(failed(judging.guard, unscored, _ABANDONED))
        self._record(judging, check, judging.reply())

    def _record(self, judging: Judging, check: Check, reply: CheckReply) -> None:
        guard = judging.guard
        stream = digest_of(guard.current.id, check.caller, check.stream) if check.stream else None
        self._log.add(guard.name, entry_of(judging, reply, check.metadata, stream))
