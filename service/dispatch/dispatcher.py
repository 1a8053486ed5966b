"""The seam between the API and whatever does the work: two threads, or Celery workers."""

from contextlib import AbstractAsyncContextManager
from typing import Protocol

from schemas.batches import BatchReply, Queue, ScoreBatch
from schemas.models import WorkerDetails


class Dispatcher(Protocol):
    """Any method raises `Unavailable` when the workers cannot be reached."""

    def running(self) -> AbstractAsyncContextManager[None]: ...

    async def workers(self, queue: Queue, model: str) -> list[str]:
        """Their names, sorted."""

    async def details(self, queue: Queue, model: str) -> list[WorkerDetails]: ...

    async def score(self, model: str, batch: ScoreBatch, worker: str | None) -> BatchReply:
        """On that worker if it is free, and otherwise on any."""

    async def wake(self, model: str) -> None:
        """Tells a jobs worker to look for a queued job."""
