"""Holding a claimed job: a thread renews the lease and publishes progress."""

import logging
import threading
from typing import Self

from sqlalchemy.exc import SQLAlchemyError

from schemas.jobs import Progress
from store import jobs
from store.database import Database

logger = logging.getLogger(__name__)


class Interrupted(Exception):
    """The job was cancelled or taken over, or the worker is shutting down."""


class Lease:
    def __init__(
        self, database: Database, claim: jobs.Claim, seconds: float, stopping: threading.Event
    ) -> None:
        self._database, self._claim, self._seconds = database, claim, seconds
        self._stopping = stopping
        self._progress = Progress(stage="tokenizing")
        self._lost = False
        self._released = threading.Event()
        self._thread = threading.Thread(target=self._renew, name="lease", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._released.set()
        self._thread.join()

    def report(self, stage: str, done: int, total: int) -> None:
        """Called between batches and steps, which makes it the place where a job stops."""
        self._progress = Progress(stage=stage, done=done, total=total)
        if self._lost or self._stopping.is_set():
            raise Interrupted

    def _renew(self) -> None:
        while not self._lost and not self._released.wait(min(0.5, self._seconds / 4)):
            try:
                with self._database.begin() as session:
                    self._lost = not jobs.renew(session, self._claim, self._seconds, self._progress)
            except SQLAlchemyError as error:
                logger.warning("could not renew %s, trying again: %r", self._claim.job_id, error)
