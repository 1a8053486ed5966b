"""A check from start to end: the guard, the text, each model's rules, the reply and the log."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from probeserve.errors import InvalidInput
from probeserve.shapes.reading import Reading
from schemas.guards import CheckReply, Scalar
from schemas.received import Received, receive
from schemas.settings import Settings
from service.dispatch.batcher import Batcher
from service.guarding.entries import entry_of
from service.guarding.log import DecisionLog
from service.guarding.policies import ResolvedGuard
from service.guarding.scoring import RuleScoring, Scored, failed
from service.guarding.verdicts import Judging
from store.columns import new_id
from store.guards.decisions import ID_PREFIX
from store.guards.needs import check_flags
from store.guards.writing import digest_of

_SHADOW_SECONDS = 1  # how long a reply waits for models that have only `log` rules
_MANY_MESSAGES = 200

OffLoop = Callable[[Callable[[], Received]], Awaitable[Received]]


@dataclass
class Check:
    sent: str | list[Any]
    caller: str
    metadata: Mapping[str, Scalar] = field(default_factory=dict)
    stream: str | None = None
    is_large: bool = False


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
        self._finishing: set[asyncio.Task[None]] = set()

    async def check(self, guard: ResolvedGuard, check: Check) -> CheckReply:
        """It raises nothing for the text or for a worker: those are its rules' failures."""
        judging = await self._begin(guard, check)
        live, shadow = self._start_scoring(judging, check.caller)
        try:
            if live:
                await asyncio.wait(live)
            if shadow:
                patience = _SHADOW_SECONDS if guard.policy.can_block else None
                await asyncio.wait(shadow, timeout=patience)
        except asyncio.CancelledError:
            for task in live + shadow:
                task.cancel()
            raise
        late = [task for task in shadow if not task.done()]
        for task in live + shadow:
            if task.done():
                judging.scored.add(task.result())
        reply = judging.reply()
        if late:
            finishing = asyncio.create_task(self._record_later(judging, check, late))
            self._finishing.add(finishing)
            finishing.add_done_callback(self._finishing.discard)
        else:
            self._record(judging, check, reply)
        return reply

    async def _begin(self, guard: ResolvedGuard, check: Check) -> Judging:
        decision_id, read = new_id(ID_PREFIX), partial(self._read, check.sent)
        is_long = isinstance(check.sent, list) and len(check.sent) > _MANY_MESSAGES
        try:
            received = await self._off_loop(read) if check.is_large or is_long else read()
        except InvalidInput as error:
            all_failed = failed(guard, list(range(len(guard.rules))), error)
            return Judging(decision_id, guard, Received(Reading("")), all_failed, is_readable=False)
        return Judging(decision_id, guard, received, Scored())

    def _read(self, sent: str | list[Any]) -> Received:
        received = receive(sent, self._settings)
        self._settings.check_length(received.content)
        return received

    def _start_scoring(
        self, judging: Judging, caller: str
    ) -> tuple[list[asyncio.Task[Scored]], list[asyncio.Task[Scored]]]:
        """A task for each model with text to read: first those that can block, then the rest."""
        guard, by_model = judging.guard, dict[str, list[int]]()
        for at, rule in enumerate(guard.rules if judging.is_readable else []):
            try:
                check_flags(guard.cards[rule.probe])
                by_model.setdefault(guard.cards[rule.probe].model, []).append(at)
            except InvalidInput as error:
                judging.scored.add(failed(guard, [at], error))
        scoring = RuleScoring(self._batchers, guard, judging.received.content, caller)
        live, shadow = list[asyncio.Task[Scored]](), list[asyncio.Task[Scored]]()
        for model, indices in by_model.items():
            reading = [guard.rules[at] for at in indices if judging.has_text_for(guard.rules[at])]
            if reading:
                can_block = any(rule.action == "block" for rule in reading)
                task = asyncio.create_task(scoring.score(model, indices))
                (live if can_block else shadow).append(task)
        return live, shadow

    async def _record_later(
        self, judging: Judging, check: Check, late: list[asyncio.Task[Scored]]
    ) -> None:
        for task in late:
            judging.scored.add(await task)
        self._record(judging, check, judging.reply())

    def _record(self, judging: Judging, check: Check, reply: CheckReply) -> None:
        guard = judging.guard
        stream = digest_of(guard.current.id, check.caller, check.stream) if check.stream else None
        self._log.add(guard.name, entry_of(judging, reply, check.metadata, stream))
