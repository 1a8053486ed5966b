"""Decisions wait here for the database, so that no check does."""

import asyncio
import logging
from collections import Counter, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

from schemas.texts import count_chars
from service.http.metrics import Metrics
from store.database import OUTAGES, Database
from store.guards import erasing
from store.guards.writing import Batch, Cell, Entry, write

logger = logging.getLogger(__name__)

_GATHER_SECONDS, _RETRY_SECONDS, _FLUSH_SECONDS, _EXPIRY_SECONDS = 0.2, 1, 3, 2
_ENTRIES_AT_ONCE = 500
_BYTES_AN_ENTRY, _BYTES_A_RULE, _BYTES_A_TAG, _BYTES_A_CHAR = 1000, 1000, 400, 2


@dataclass
class _Waiting:
    """Of one guard."""

    name: str
    entries: deque[Entry] = field(default_factory=deque)
    unlogged: Counter[Cell] = field(default_factory=Counter)
    batch: Batch | None = None  # it is tried again unchanged, so that it is never written twice


class DecisionLog:
    """When its queue is full, a decision is only counted."""

    def __init__(self, database: Database, metrics: Metrics, max_bytes: int) -> None:
        self._database, self._metrics, self._room = database, metrics.guards, max_bytes
        self._waiting: dict[str, _Waiting] = {}  # by the guard's id
        self._has_work, self._writing = asyncio.Event(), asyncio.Lock()
        self._metrics.queued.set_function(self._count_queued)

    def add(self, name: str, entry: Entry) -> None:
        self._metrics.record(name, entry.outcome)
        waiting = self._waiting.setdefault(entry.outcome.guard_id, _Waiting(name))
        if (size := _size(entry)) <= self._room:
            self._room -= size
            waiting.entries.append(entry)
        else:
            self._give_up(waiting, [entry])
        self._has_work.set()

    async def flush(self) -> bool:
        """So that a caller finds its own checks in the log. Says whether all were written."""
        writing = asyncio.create_task(self._write_all())
        await asyncio.wait([writing], timeout=_FLUSH_SECONDS)
        return writing.done() and writing.result()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        loops = [
            asyncio.create_task(loop()) for loop in (self._write_forever, self._expire_forever)
        ]
        yield
        if not await self.flush():
            logger.error("%d decisions were never written to the log", self._count_queued())
        for loop in loops:
            loop.cancel()

    def _count_queued(self) -> int:
        each = list(self._waiting.values())
        return sum(len(one.entries) + len(one.batch.entries if one.batch else ()) for one in each)

    def _give_up(self, waiting: _Waiting, entries: list[Entry]) -> None:
        waiting.unlogged.update(Cell.of(entry.id, entry.outcome) for entry in entries)
        self._metrics.unlogged.inc(waiting.name, amount=len(entries))

    async def _write_forever(self) -> None:
        while True:
            await self._has_work.wait()
            await asyncio.sleep(_GATHER_SECONDS)
            self._has_work.clear()
            if not await self._write_all():
                self._has_work.set()
                await asyncio.sleep(_RETRY_SECONDS)

    async def _write_all(self) -> bool:
        """All that is waiting now, and perhaps more."""
        async with self._writing:
            try:
                for guard_id, waiting in list(self._waiting.items()):
                    num_batches = 1 + len(waiting.entries) // _ENTRIES_AT_ONCE + bool(waiting.batch)
                    for _ in range(num_batches):
                        await self._write_next(guard_id, waiting)
                    if not (waiting.entries or waiting.unlogged):
                        del self._waiting[guard_id]
            except OUTAGES as error:
                logger.warning("decisions wait for the database: %s", type(error).__name__)
                return False
            return True

    async def _write_next(self, guard_id: str, waiting: _Waiting) -> None:
        if not waiting.batch:
            count = min(len(waiting.entries), _ENTRIES_AT_ONCE)
            if not (count or waiting.unlogged):
                return
            waiting.batch = Batch(
                [waiting.entries.popleft() for _ in range(count)], waiting.unlogged
            )
            waiting.unlogged = Counter()
        batch = waiting.batch
        try:
            await asyncio.to_thread(self._write, guard_id, batch)
        except OUTAGES:
            raise
        except Exception as error:  # only its kind, since its text may quote a row
            logger.error("decisions could not be written: %s", type(error).__name__)
            self._give_up(waiting, batch.entries)
            waiting.unlogged += batch.unlogged
        waiting.batch = None
        self._room += sum(map(_size, batch.entries))

    def _write(self, guard_id: str, batch: Batch) -> None:
        with self._database.begin() as session:
            write(session, guard_id, batch)

    async def _expire_forever(self) -> None:
        """It rests for as long as it works, so that it never takes over half of a core."""
        clock = asyncio.get_running_loop().time
        while True:
            started, has_more = clock(), False
            try:
                with suppress(*OUTAGES):
                    has_more = await asyncio.to_thread(erasing.expire_some, self._database)
            except Exception as error:
                logger.error("decisions could not be expired: %s", type(error).__name__)
            await asyncio.sleep(clock() - started if has_more else _EXPIRY_SECONDS)


def _size(entry: Entry) -> int:
    chars = sum(len(key) + len(str(value)) for key, value in entry.metadata.items())
    chars += count_chars(entry.content) if entry.content else 0
    tags = sum(len(score.get(key, ())) for score in entry.scores for key in ("tags", "kept_tags"))
    of_rules = _BYTES_A_RULE * len(entry.scores) + _BYTES_A_TAG * tags
    return _BYTES_AN_ENTRY + of_rules + _BYTES_A_CHAR * chars
