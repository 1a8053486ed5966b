"""From a guard's name to its rules and their probes."""

import asyncio
import threading
from dataclasses import dataclass, replace

from cachetools import LRUCache

from planning.guards import resolve
from probeserve.errors import NotFound
from schemas.decisions import ResolvedRule
from schemas.guards import GuardPolicy
from schemas.probes import ProbeCard
from service.dispatch.cards import Cards
from service.dispatch.look_ups import SharedLookUps
from store.database import OUTAGES, Database, database_unavailable
from store.guards import records

_PATIENCE_SECONDS = 2  # for a database that hangs, as it does behind a pooler when it is down


@dataclass(frozen=True)
class ResolvedGuard:
    name: str
    current: records.Current
    policy: GuardPolicy
    rules: list[ResolvedRule]
    cards: dict[str, ProbeCard]  # by the names in its rules
    is_stale: bool = False  # the database could not say whether it has changed


class Policies:
    """A guard is looked up for every check. While the database is down, the last one seen holds."""

    def __init__(self, database: Database, cards: Cards) -> None:
        self._database, self._cards = database, cards
        self._last_seen, self._lock = LRUCache[str, ResolvedGuard](1024), threading.Lock()
        self._look_ups = SharedLookUps[str, ResolvedGuard](self.find)

    async def find_together(self, name: str) -> ResolvedGuard:
        patience = _PATIENCE_SECONDS if self._recall(name) else None
        try:
            async with asyncio.timeout(patience):
                return await self._look_ups.get(name)
        except (TimeoutError, *OUTAGES):
            if known := self._recall(name):
                return replace(known, is_stale=True)
            raise database_unavailable() from None

    def find(self, name: str) -> ResolvedGuard:
        known = self._recall(name)
        try:
            with self._database() as session:
                current = records.current(session, name)
        except NotFound:
            with self._lock:
                self._last_seen.pop(name, None)
            raise
        if known and known.current == current:
            return known
        policy = GuardPolicy.model_validate(current.policy)
        cards = {probe: self._cards.by_id(key) for probe, key in current.probe_ids.items()}
        rules = [resolve(rule, cards[rule.probe]) for rule in policy.rules]
        with self._lock:
            self._last_seen[name] = guard = ResolvedGuard(name, current, policy, rules, cards)
        return guard

    def _recall(self, name: str) -> ResolvedGuard | None:
        with self._lock:
            return self._last_seen.get(name)
