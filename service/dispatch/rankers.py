"""Keeping projects' rankings up to date.

They are made here and not by a worker, so that no job holds them up. The database has all the
state, so after a crash the next request to any replica takes the work up again.
"""

import asyncio
import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from anyio import CapacityLimiter, to_thread
from cachetools import TTLCache

from labelling.pool import Pool
from probeserve.errors import NotFound
from schemas.settings import Settings
from store.database import Database
from store.projects import pools, rankings, records

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

_IDLE_SECONDS = 1800
_POLL_SECONDS = 0.2


class Rankers:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, most = database, settings.project_memory_mb << 20
        self._pools: TTLCache[str, Pool] = TTLCache(
            most, _IDLE_SECONDS, getsizeof=lambda p: min(p.num_bytes, most)
        )
        self._pools_lock = threading.Lock()
        self._turns = CapacityLimiter(1)  # which bounds the memory that ranking takes
        self._running: dict[str, asyncio.Task[None]] = {}

    def refresh(self, project_id: str) -> asyncio.Task[None]:
        """Starts ranking, unless that is under way. It goes on until no label is unseen."""
        if project_id not in self._running:
            task = self._running[project_id] = asyncio.create_task(self._catch_up(project_id))
            task.add_done_callback(lambda _: self._ended(project_id))
        return self._running[project_id]

    async def wait(self, project_id: str, seconds: float) -> None:
        """Until the rows are read and a ranking has seen every label so far, or for that long."""
        wanted, ranked = await to_thread.run_sync(self._versions, project_id)
        if ranked is not None and ranked < wanted:
            self.refresh(project_id)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while ranked is None or ranked < wanted:
                    if ranked is not None:
                        task = self.refresh(project_id)
                        if (await asyncio.wait([task], timeout=_POLL_SECONDS))[0]:
                            task.result()
                    elif await to_thread.run_sync(self._is_reading, project_id):
                        await asyncio.sleep(_POLL_SECONDS)
                    else:
                        return
                    _, ranked = await to_thread.run_sync(self._versions, project_id)

    async def with_pool(self, project_id: str, work: Callable[[Pool], Result]) -> Result:
        return await to_thread.run_sync(lambda: work(self._pool(project_id)), limiter=self._turns)

    def forget(self, project_id: str) -> None:
        with self._pools_lock:
            self._pools.pop(project_id, None)

    def expire(self) -> None:
        with self._pools_lock:
            self._pools.expire()

    async def _catch_up(self, project_id: str) -> None:
        def rank(pool: Pool) -> None:
            ranked = rankings.rank(rankings.read_state(self._database, project_id), pool)
            with self._database.begin() as session:
                rankings.save(session, project_id, ranked)

        while True:
            wanted, ranked = await to_thread.run_sync(self._versions, project_id)
            if ranked is None or ranked >= wanted:
                return
            await self.with_pool(project_id, rank)

    def _ended(self, project_id: str) -> None:
        task = self._running.pop(project_id)
        error = None if task.cancelled() else task.exception()
        if isinstance(error, NotFound):
            self.forget(project_id)
        elif error:
            logger.error("could not rank %s", project_id, exc_info=error)

    def _pool(self, project_id: str) -> Pool:
        with self._pools_lock:
            pool = self._pools.get(project_id)
        pool = pool or pools.load(self._database, project_id)
        with self._pools_lock:
            self._pools[project_id] = pool  # which also renews its time
        return pool

    def _versions(self, project_id: str) -> tuple[int, int | None]:
        with self._database() as session:
            return records.versions(session, project_id)

    def _is_reading(self, project_id: str) -> bool:
        with self._database() as session:
            project = records.describe(session, records.get(session, project_id))
        return project.status != "failed"
