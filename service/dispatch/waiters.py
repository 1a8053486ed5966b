"""Callers who wait for a job to end. However many there are, they share one poll."""

import asyncio
from contextlib import suppress

from fastapi.concurrency import run_in_threadpool

from probeserve.errors import NotFound, Overloaded
from schemas.jobs import Job
from store import jobs
from store.database import Database

_POLL_SECONDS = (0.02, 0.5)  # after a caller arrives, and at most


class Waiters:
    def __init__(self, database: Database, most: int) -> None:
        self._database, self._most = database, most
        self._waiting: dict[asyncio.Future[Job], str] = {}
        self._arrived = asyncio.Event()
        self._polling: asyncio.Task[None] | None = None

    def __len__(self) -> int:
        return len(self._waiting)

    async def wait(self, job_id: str, seconds: float) -> Job:
        """The job once it has ended, or as it is after that long."""
        if seconds:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    return await self._ended(job_id)
        return await run_in_threadpool(self._read, job_id)

    async def _ended(self, job_id: str) -> Job:
        if len(self) >= self._most:
            reason = f"{self._most} callers are waiting for jobs (PROBESERVE_MAX_WAITERS)"
            raise Overloaded("too_many_waiters", reason)
        ended = asyncio.Future[Job]()
        self._waiting[ended] = job_id
        self._arrived.set()
        if self._polling is None or self._polling.done():
            self._polling = asyncio.create_task(self._poll())
        try:
            return await ended
        finally:
            del self._waiting[ended]

    async def _poll(self) -> None:
        shortest, longest = _POLL_SECONDS
        pause = shortest
        while self._waiting:
            pause = shortest if self._arrived.is_set() else min(pause * 1.3, longest)
            self._arrived.clear()
            await self._settle(dict(self._waiting))
            await asyncio.sleep(shortest)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._arrived.wait(), pause - shortest)

    async def _settle(self, waiting: dict[asyncio.Future[Job], str]) -> None:
        try:
            outcomes = await run_in_threadpool(self._read_ended, set(waiting.values()))
        except Exception as error:
            outcomes = dict.fromkeys(waiting.values(), error)
        for ended, job_id in waiting.items():
            if (outcome := outcomes.get(job_id)) and not ended.done():
                if isinstance(outcome, Job):
                    ended.set_result(outcome)
                else:
                    ended.set_exception(outcome)

    def _read_ended(self, job_ids: set[str]) -> dict[str, Job | Exception]:
        with self._database() as session:
            ended = job_ids - jobs.unfinished_among(session, job_ids)
        outcomes: dict[str, Job | Exception] = {}
        for job_id in ended:
            try:
                outcomes[job_id] = self._read(job_id)
            except NotFound as error:
                outcomes[job_id] = error
        return outcomes

    def _read(self, job_id: str) -> Job:
        with self._database() as session:
            return Job.model_validate(jobs.get(session, job_id))
