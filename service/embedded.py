"""The embedded mode: the API hands its work to two threads in the same process."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from schemas.batches import BatchReply, Queue, ScoreBatch
from schemas.models import WorkerDetails
from schemas.settings import Settings
from store.database import Database
from workers.hosting.threads import ThreadWorkers


class EmbeddedDispatcher:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._workers = ThreadWorkers(settings, database)
        self.failed = self._workers.failed

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._workers.start()
        try:
            yield
        finally:
            await asyncio.to_thread(self._workers.stop)

    async def workers(self, queue: Queue, model: str) -> list[str]:
        return ["thread"]

    async def details(self, queue: Queue, model: str) -> list[WorkerDetails]:
        return [self._workers.models[model].details("thread", queue)]

    async def score(self, model: str, batch: ScoreBatch, worker: str | None) -> BatchReply:
        return await asyncio.wrap_future(self._workers.score(model, batch))

    async def wake(self, model: str) -> None:
        self._workers.wake()
