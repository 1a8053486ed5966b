"""Holding a claimed task: a thread renews the lease and publishes progress."""

import logging
import threading
from typing import Self

from sqlalchemy.exc import SQLAlchemyError

from schemas.jobs import Progress
from store import tasks
from store.database import Database

logger = logging.getLogger(__name__)


class Interrupted(BaseException):
    """The job was cancelled or taken over, or the worker is shutting down.

    It is no `Exception`, so that nothing takes it for the fault of one row or one fit.
    """


class Lease:
    def __init__(
        self, database: Database, claim: tasks.Claim, seconds: float, stopping: threading.Event
    ) -> None:
        self._database, self._claim, self._seconds = database, claim, seconds
        self._stopping = stopping
        self._progress: Progress | None = None
        self._lost = self._released = False
        self._news = threading.Event()
        self._thread = threading.Thread(target=self._renew, name="lease", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._released = True
        self._news.set()
        self._thread.join()

    def check(self) -> None:
        """Called between batches and steps, which makes it the place where a job stops."""
        if self._lost or self._stopping.is_set():
            raise Interrupted

    def report(self, stage: str, done: int, total: int) -> None:
        before, self._progress = self._progress, Progress(stage=stage, done=done, total=total)
        if before is None or before.stage != stage:
            self._news.set()
        self.check()

    def _renew(self) -> None:
        while not self._lost:
            self._news.wait(min(0.5, self._seconds / 4))
            self._news.clear()
            if self._released:
                return
            try:
                with self._database.begin() as session:
                    is_held = tasks.renew(session, self._claim, self._seconds, self._progress)
                    self._lost = not is_held
            except SQLAlchemyError as error:
                logger.warning("could not renew the lease, trying again: %s", type(error).__name__)
