"""Keeping projects' rankings up to date.

They are made here and not by a worker, so that no job holds them up. The database has all the
state, so after a crash the next request to any replica takes the work up again.
"""

import asyncio
import logging
import math
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from anyio import CapacityLimiter, to_thread
from cachetools import TTLCache
from threadpoolctl import ThreadpoolController

from labelling.pool import Pool
from probeserve.errors import NotFound, Overloaded
from schemas.settings import Settings
from store.database import Database
from store.projects import pools, rankings, records

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

_IDLE_SECONDS = 1800
_POLL_SECONDS = 0.2


class _Run:
    """One task that ranks a project until no label is unseen, and the callers who wait for it."""

    def __init__(self) -> None:
        self.task: asyncio.Task[None]
        self.must_look_again = False
        self.waiting: dict[asyncio.Future[None], int] = {}  # each with the version that it needs

    def release(self, version: float = math.inf, error: BaseException | None = None) -> None:
        for waiter, needed in self.waiting.items():
            if needed <= version and not waiter.done():
                if error:
                    waiter.set_exception(error)
                else:
                    waiter.set_result(None)


class Rankers:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, most = database, settings.project_memory_mb << 20
        self._pools: TTLCache[str, Pool] = TTLCache(
            most, _IDLE_SECONDS, getsizeof=lambda pool: min(pool.num_bytes, most)
        )
        self._pools_lock = threading.Lock()
        self._turns = CapacityLimiter(1)  # which bounds the memory that ranking takes
        self._blas = ThreadpoolController().select(prefix="libscipy_openblas")  # not torch's
        self._runs: dict[str, _Run] = {}
        self._most_waiters = settings.max_waiters

    def refresh(self, project_id: str) -> _Run:
        """Has the project ranked in the background, if any label is unseen."""
        if not (run := self._runs.get(project_id)):
            run = self._runs[project_id] = _Run()
            run.task = asyncio.create_task(self._run(project_id, run))
        run.must_look_again = True
        return run

    async def wait(self, project_id: str, seconds: float) -> None:
        """Until the rows are read and a ranking has seen every label so far, or for that long."""
        wanted, ranked = await to_thread.run_sync(self._versions, project_id)
        if ranked is not None and ranked >= wanted:
            return
        run, waiter = self.refresh(project_id), asyncio.Future[None]()
        if seconds and sum(len(one.waiting) for one in self._runs.values()) >= self._most_waiters:
            fact = f"{self._most_waiters} callers are waiting for projects"
            raise Overloaded("too_many_waiters", f"{fact} (PROBESERVE_MAX_WAITERS)")
        run.waiting[waiter] = wanted
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(waiter, seconds)
        finally:
            del run.waiting[waiter]

    async def with_pool(self, project_id: str, work: Callable[[Pool], Result]) -> Result:
        def on_one_core() -> Result:
            # NumPy's and SciPy's threads spin against each other, which is slower than none.
            with self._blas.limit(limits=1):
                return work(self._pool(project_id))

        return await to_thread.run_sync(on_one_core, limiter=self._turns)

    def forget(self, project_id: str) -> None:
        with self._pools_lock:
            self._pools.pop(project_id, None)

    def expire(self) -> None:
        with self._pools_lock:
            self._pools.expire()

    async def _run(self, project_id: str, run: _Run) -> None:
        try:
            while run.must_look_again:
                run.must_look_again = False
                await self._step(project_id, run)
            run.release()
        except NotFound as error:
            self.forget(project_id)
            run.release(error=error)
        except Exception as error:
            logger.exception("could not rank %s", project_id)
            run.release(error=error)
        finally:
            del self._runs[project_id]

    async def _step(self, project_id: str, run: _Run) -> None:
        wanted, ranked = await to_thread.run_sync(self._versions, project_id)
        if ranked is None:
            may_get_ready = await to_thread.run_sync(self._may_get_ready, project_id)
            if may_get_ready and run.waiting:
                await asyncio.sleep(_POLL_SECONDS)
                run.must_look_again = True
            return
        run.release(ranked)
        if ranked < wanted:
            await self.with_pool(project_id, partial(self._rank, project_id))
            run.must_look_again = True

    def _rank(self, project_id: str, pool: Pool) -> None:
        ranked = rankings.rank(rankings.read_state(self._database, project_id), pool)
        with self._database.begin() as session:
            rankings.save(session, project_id, ranked)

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

    def _may_get_ready(self, project_id: str) -> bool:
        with self._database() as session:
            project = records.describe(session, records.get(session, project_id))
        return project.status != "failed"
