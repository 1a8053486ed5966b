"""A worker pool: the workers that share an activation cache and would compute the same."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from store import subtasks, tasks
from store.database import OUTAGES, Database
from store.tables import Object, TaskKind
from store.tasks import POOL_KEY

_PAUSE_SECONDS = 0.05


@dataclass
class WorkerPool:
    name: str
    database: Database
    claim: tasks.Claim
    check_stop: Callable[[], None]
    wake: Callable[[], None]

    def share(self, kind: TaskKind, payloads: Sequence[Object]) -> Iterator[int]:
        """Each subtask's index, once a helper has ended it or it has fallen to this worker."""
        pending = self._offer(kind, payloads) if len(payloads) > 1 else {}
        if not pending:
            yield from range(len(payloads))
        try:
            while pending:
                self.check_stop()
                if not (due := self._due(pending)):
                    time.sleep(_PAUSE_SECONDS)
                yield from map(pending.pop, due)
        finally:
            if pending:
                with suppress(tasks.ClaimLost, *OUTAGES), self.database.begin() as session:
                    subtasks.withdraw(session, self.claim)

    def _offer(self, kind: TaskKind, payloads: Sequence[Object]) -> dict[int, int]:
        """Each one's index, by its id."""
        named = [payload | {POOL_KEY: self.name} for payload in payloads]
        try:
            with self.database.begin() as session:
                ids = subtasks.offer(session, self.claim, kind, named)
        except OUTAGES:
            return {}
        self.wake()
        return {task_id: at for at, task_id in enumerate(ids)}

    def _due(self, pending: dict[int, int]) -> list[int]:
        try:
            with self.database.begin() as session:
                if ended := sorted(pending.keys() - subtasks.still_open(session, self.claim)):
                    return ended
                taken = subtasks.take_back(session, self.claim)
        except OUTAGES:  # a job carries on through a restart of the database
            return [min(pending)]
        return [taken] if taken is not None and taken in pending else []
