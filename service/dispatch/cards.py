"""From the names in a request to the cards of probes that can be scored together."""

import asyncio
import threading
from collections.abc import Sequence

from cachetools import LRUCache, cached
from fastapi.concurrency import run_in_threadpool

from planning.calibrations import signs_in
from probeserve.errors import InvalidInput
from schemas.probes import ProbeCard
from store import probes
from store.database import Database

Names = tuple[str, ...]
LookUps = dict[Names, asyncio.Task[dict[str, ProbeCard]]]


class Cards:
    """Names are looked up every time, since aliases move. A card never changes, so it is kept."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._by_id = cached(LRUCache(1024), lock=threading.Lock())(self._read)
        self.signs = cached(LRUCache(1024), lock=threading.Lock())(self._read_signs)
        self._waiting: LookUps = {}
        self._running: LookUps = {}

    def find(self, names: Sequence[str]) -> dict[str, ProbeCard]:
        with self._database() as session:
            ids = probes.resolve(session, names)
        cards: dict[str, ProbeCard] = {}
        for at, name in enumerate(names):
            if name not in ids:
                raise probes.not_found(name, f"probes[{at}]")
            cards[name] = card = self._by_id(ids[name])
            if card.model != (first := cards[names[0]].model):
                reason = f"one request reads one model; received {first} and {card.model}"
                raise InvalidInput("models_differ", reason).at(f"probes[{at}]")
        return cards

    async def find_together(self, names: Names) -> dict[str, ProbeCard]:
        """Concurrent callers share a look-up, but never one that began before they asked."""
        if names not in self._waiting:
            self._waiting[names] = asyncio.create_task(self._find_next(names))
        return await asyncio.shield(self._waiting[names])

    async def _find_next(self, names: Names) -> dict[str, ProbeCard]:
        if earlier := self._running.get(names):
            await asyncio.wait([earlier])
        self._running[names] = self._waiting.pop(names)
        try:
            return await run_in_threadpool(self.find, names)
        finally:
            del self._running[names]

    def _read(self, probe_id: str) -> ProbeCard:
        with self._database() as session:
            return probes.get_card(session, probe_id)

    def _read_signs(self, probe_id: str) -> list[float] | None:
        with self._database() as session:
            return signs_in(probes.load(session, probe_id).weights)
