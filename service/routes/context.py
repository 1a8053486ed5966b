"""What every route works with."""

from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, TypeVar, TypeVarTuple

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, Request

from probeserve.errors import Unavailable
from schemas.settings import Settings
from service.dispatch.batcher import Batcher
from service.dispatch.cards import Cards
from service.dispatch.dispatcher import Dispatcher
from service.dispatch.rankers import Rankers
from service.dispatch.waiters import Waiters
from service.guarding.checker import Checker
from service.guarding.log import DecisionLog
from service.guarding.policies import Policies
from service.http.metrics import Metrics
from service.uploads.readers import Readers
from store.database import Database

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")

_HEAVY_THREADS = 2  # they share one interpreter, so more would only slow the event loop


class Deployment:
    """Routes open their own transactions, so that the commit comes before the reply."""

    def __init__(self, settings: Settings, database: Database, dispatcher: Dispatcher) -> None:
        self.settings, self.database, self.dispatcher = settings, database, dispatcher
        self.cards, self.metrics = Cards(database), Metrics()
        models = (name for name, _ in settings.sources)
        self.batchers = {name: Batcher(dispatcher, name, settings, self.metrics) for name in models}
        self.waiters, self.readers = Waiters(database, settings.max_waiters), Readers(settings)
        self.rankers = Rankers(database, settings)
        self.policies = Policies(database, self.cards)
        self.decision_log = DecisionLog(database, self.metrics, settings.decision_queue_mb << 20)
        self.checker = Checker(settings, self.batchers, self.decision_log, self.off_loop)
        self.metrics.waiters.set_function(lambda: len(self.waiters))
        self._heavy_threads = CapacityLimiter(_HEAVY_THREADS)

    async def wake(self, model: str) -> None:
        """For a job that has been stored."""
        with suppress(Unavailable):  # the sweeper will try again
            await self.dispatcher.wake(model)

    async def off_loop(
        self, work: Callable[[*Arguments], Result], *arguments: *Arguments
    ) -> Result:
        """For long stretches of Python. They take turns, and leave the other threads free."""
        return await to_thread.run_sync(work, *arguments, limiter=self._heavy_threads)


async def _deployment(request: Request) -> Deployment:
    return request.app.state.deployment


Context = Annotated[Deployment, Depends(_deployment)]
