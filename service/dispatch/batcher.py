"""Joins concurrent scoring requests for one model into batches, and cuts large ones up."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from probeserve.errors import Overloaded, Unavailable
from schemas.batches import Item, ScoreBatch, ScoreItem, Work
from schemas.settings import Settings
from service.dispatch.affinity import Affinity, AffinityRouter
from service.dispatch.calls import Call
from service.dispatch.dispatcher import Dispatcher
from service.http.metrics import Metrics

_OUTAGES = {"broker_unavailable", "no_worker"}  # callers who still wait would only meet the same
_IDLE_SECONDS = 0.05  # after which a free worker looks at others' texts
_CHARS_PER_TOKEN = 4
_MOST_PATIENCE_SECONDS = 10


class Batcher:
    """Sends at once while a worker is free, and gathers while all are busy.

    A text waits for the worker that has its prefix, but no longer than reading it all would take.
    """

    def __init__(
        self, dispatcher: Dispatcher, model: str, settings: Settings, metrics: Metrics
    ) -> None:
        self._dispatcher, self._model, self._settings = dispatcher, model, settings
        self._waiting: deque[Call] = deque()
        self._in_flight: dict[str, asyncio.Future[None]] = {}  # by worker
        self._workers: list[str] = []
        self._router = AffinityRouter(settings.prefix_cache_seconds)
        self._looking_again: asyncio.TimerHandle | None = None
        self._seconds_per_token = 0.0
        self._metrics = metrics
        metrics.queued_texts.labels(model).set_function(self._count_queued)

    async def score(
        self, items: list[Item], costs: list[float], field_name: str
    ) -> tuple[list[Any], int]:
        """A `TextResult` or an `Embedded` for each item, and how many tokens were cached."""
        if not (workers := await self._dispatcher.workers("score", self._model)):
            raise Unavailable("no_worker", f"no scoring worker has loaded {self._model}")
        self._workers = workers
        queued = self._count_queued()
        if queued and queued + len(items) > (limit := self._settings.max_queued_texts):
            reason = f"{queued} texts are waiting and {len(items)} more would pass the limit"
            raise Overloaded("queue_full", f"{reason}, {limit}")
        call = Call(items, costs, field_name, {})
        for index, item in enumerate(items):
            if not self._uses_affinity:
                affinity = Affinity()
            elif isinstance(item, ScoreItem):
                affinity, call.routed[index] = self._router.route(item, workers)
            else:  # an embedding is never cached
                affinity = Affinity(self._router.in_turn(workers))
            call.unsent.setdefault(affinity, deque()).append(index)
        self._waiting.append(call)
        self._send()
        try:
            await call.done
        finally:  # also if the caller has gone, or one text has failed
            if call.unsent and call in self._waiting:
                self._waiting.remove(call)
        return [call.results[index] for index in range(len(items))], call.num_cached_tokens

    @property
    def _uses_affinity(self) -> bool:
        return len(self._workers) > 1 and self._settings.prefix_cache_mb > 0

    def _count_queued(self) -> int:
        return sum(call.num_unsent for call in self._waiting)

    def _send(self, has_idled: bool = False) -> None:
        """Each free worker gets its own texts, and failing those, what is not worth a wait."""
        for is_own_only in (True, False):
            for worker in self._workers:
                if worker in self._in_flight or not self._waiting:
                    continue
                if is_own_only:
                    picked = self._gather(partial(_belongs_to, worker))
                else:
                    picked = self._gather(partial(self._may_move, has_idled))
                if picked:
                    self._in_flight[worker] = asyncio.create_task(self._run(picked, worker))
                    self._in_flight[worker].add_done_callback(partial(self._finished, worker))
        is_any_free = any(worker not in self._in_flight for worker in self._workers)
        if self._waiting and is_any_free and not self._looking_again:
            loop = asyncio.get_running_loop()
            self._looking_again = loop.call_later(_IDLE_SECONDS, self._look_again)

    def _look_again(self) -> None:
        self._looking_again = None
        self._send(has_idled=True)

    def _finished(self, worker: str, _: object) -> None:
        del self._in_flight[worker]
        self._send()

    def _may_move(self, has_idled: bool, call: Call, affinity: Affinity, index: int) -> bool:
        if not affinity.has_prefix or affinity.worker not in self._workers:
            return True
        afresh = call.costs[index] / _CHARS_PER_TOKEN * self._seconds_per_token
        waited = time.perf_counter() - call.arrived
        return has_idled and waited > min(afresh, _MOST_PATIENCE_SECONDS)

    def _gather(self, may_take: Callable[[Call, Affinity, int], bool]) -> list[tuple[Call, int]]:
        """One text from each caller in turn, so that a large request cannot starve a small one."""
        picked, passed_over, cost = [], [], 0.0
        while self._waiting and cost < self._settings.score_batch_chars:
            call = self._waiting.popleft()
            if call.done.done():
                continue
            if (index := call.take(may_take)) is None:
                passed_over.append(call)
                continue
            picked.append((call, index))
            cost += call.costs[index]
            if call.unsent:
                self._waiting.append(call)
        self._waiting.extendleft(reversed(passed_over))
        return picked

    async def _run(self, picked: list[tuple[Call, int]], worker: str) -> None:
        batch = ScoreBatch(
            items=[call.items[index] for call, index in picked],
            request_ids=list({call.request_id for call, _ in picked}),
        )
        for call, index in picked:
            if text := call.routed.get(index):
                text.worker = worker
        preferred = worker if self._uses_affinity else None
        try:
            reply = await self._dispatcher.score(self._model, batch, preferred)
        except Exception as error:
            for call, _ in picked:
                call.fail(error)
            if isinstance(error, Unavailable) and error.code in _OUTAGES:
                while self._waiting:
                    self._waiting.popleft().fail(error)
            return
        now = time.perf_counter()
        self._metrics.record_batch(self._model, reply, [now - call.arrived for call, _ in picked])
        if reply.work:
            self._note_speed(reply.work)
        for at, ((call, index), outcome) in enumerate(zip(picked, reply.outcomes, strict=True)):
            call.num_cached_tokens += reply.num_cached_tokens.get(at, 0)
            call.settle(index, outcome)

    def _note_speed(self, work: Work) -> None:
        if num_read := work.num_tokens - work.num_cached_tokens:
            latest = work.model_seconds / num_read
            self._seconds_per_token = 0.8 * (self._seconds_per_token or latest) + 0.2 * latest


def _belongs_to(worker: str, call: Call, affinity: Affinity, index: int) -> bool:
    return affinity.worker in (worker, None)
