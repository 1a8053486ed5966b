"""From a guard's name to its rules and their probes."""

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
from store.database import OUTAGES, Database
from store.guards import records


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
        self.find_together = SharedLookUps[str, ResolvedGuard](self._find_or_recall).get

    def find(self, name: str) -> ResolvedGuard:
        with self._lock:
            known = self._last_seen.get(name)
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

    def _find_or_recall(self, name: str) -> ResolvedGuard:
        try:
            return self.find(name)
        except OUTAGES:
            with self._lock:
                known = self._last_seen.get(name)
            if known is None:
                raise
            return replace(known, is_stale=True)
