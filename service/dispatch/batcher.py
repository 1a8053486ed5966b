"""Joins concurrent scoring requests for one model into batches, and cuts large ones up."""

import asyncio
import time
from collections import deque
from dataclasses import dataclass, field

from structlog.contextvars import get_contextvars

from probeserve.errors import InvalidInput, Overloaded, Unavailable
from schemas.batches import Failure, ScoreBatch, ScoreItem
from schemas.scoring import TextResult
from schemas.settings import Settings
from service.dispatch.dispatcher import Dispatcher
from service.http.metrics import Metrics

_OUTAGES = {"broker_unavailable", "no_worker"}  # callers who still wait would only meet the same


@dataclass(eq=False)
class _Call:
    items: list[ScoreItem]
    costs: list[float]  # in characters; see `Cost`
    field_name: str
    request_id: str = field(default_factory=lambda: get_contextvars().get("request_id", ""))
    arrived: float = field(default_factory=time.perf_counter)
    done: asyncio.Future[None] = field(default_factory=asyncio.Future)
    results: dict[int, TextResult] = field(default_factory=dict)
    num_sent: int = 0

    def settle(self, index: int, outcome: TextResult | Failure) -> None:
        is_reported = self.items[index].on_error == "report"
        if isinstance(outcome, Failure) and is_reported and outcome.is_of_the_text:
            outcome = TextResult.failed(outcome.error)
        if isinstance(outcome, Failure):
            error = outcome.as_error()
            blames_text = isinstance(error, InvalidInput) and error.field is None
            self.fail(error.at(f"{self.field_name}[{index}]") if blames_text else error)
            return
        self.results[index] = outcome
        if len(self.results) == len(self.items) and not self.done.done():
            self.done.set_result(None)

    def fail(self, error: Exception) -> None:
        if not self.done.done():
            self.done.set_exception(error)


class Batcher:
    """Sends at once while a worker is free, and gathers while all are busy."""

    def __init__(
        self, dispatcher: Dispatcher, model: str, settings: Settings, metrics: Metrics
    ) -> None:
        self._dispatcher, self._model, self._settings = dispatcher, model, settings
        self._waiting: deque[_Call] = deque()
        self._in_flight: set[asyncio.Future[None]] = set()
        self._num_workers = 0
        self._metrics = metrics
        metrics.queued_texts.labels(model).set_function(self._count_queued)

    async def score(
        self, items: list[ScoreItem], costs: list[float], field_name: str
    ) -> list[TextResult]:
        if not (num_workers := await self._dispatcher.count_workers("score", self._model)):
            raise Unavailable("no_worker", f"no scoring worker has loaded {self._model}")
        self._num_workers = num_workers
        queued = self._count_queued()
        if queued and queued + len(items) > (limit := self._settings.max_queued_texts):
            reason = (
                f"{queued} texts are waiting and {len(items)} more would pass the limit, {limit}"
            )
            raise Overloaded("queue_full", reason)
        call = _Call(items, costs, field_name)
        self._waiting.append(call)
        self._send()
        try:
            await call.done
        finally:  # also if the caller has gone, or one text has failed
            if call.num_sent < len(items) and call in self._waiting:
                self._waiting.remove(call)
        return [call.results[index] for index in range(len(items))]

    def _count_queued(self) -> int:
        return sum(len(call.items) - call.num_sent for call in self._waiting)

    def _send(self) -> None:
        while len(self._in_flight) < self._num_workers and (picked := self._gather()):
            sent = asyncio.create_task(self._run(picked))
            self._in_flight.add(sent)
            sent.add_done_callback(self._finished)

    def _finished(self, sent: asyncio.Future[None]) -> None:
        self._in_flight.remove(sent)
        self._send()

    def _gather(self) -> list[tuple[_Call, int]]:
        """One text from each caller in turn, so that a large request cannot starve a small one."""
        picked, cost = [], 0.0
        while self._waiting and cost < self._settings.score_batch_chars:
            call = self._waiting.popleft()
            if call.done.done():
                continue
            picked.append((call, call.num_sent))
            cost += call.costs[call.num_sent]
            call.num_sent += 1
            if call.num_sent < len(call.items):
                self._waiting.append(call)
        return picked

    async def _run(self, picked: list[tuple[_Call, int]]) -> None:
        batch = ScoreBatch(
            items=[call.items[index] for call, index in picked],
            request_ids=list({call.request_id for call, _ in picked}),
        )
        try:
            reply = await self._dispatcher.score(self._model, batch)
        except Exception as error:
            for call, _ in picked:
                call.fail(error)
            if isinstance(error, Unavailable) and error.code in _OUTAGES:
                while self._waiting:
                    self._waiting.popleft().fail(error)
            return
        now = time.perf_counter()
        self._metrics.record_batch(self._model, reply, [now - call.arrived for call, _ in picked])
        for (call, index), outcome in zip(picked, reply.outcomes, strict=True):
            call.settle(index, outcome)
