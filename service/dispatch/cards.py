"""From the names in a request to the cards of probes that can be scored together."""

import threading
from collections.abc import Sequence

from cachetools import LRUCache, cached

from planning.calibrations import signs_in
from probeserve.errors import InvalidInput
from schemas.probes import ProbeCard
from service.dispatch.look_ups import SharedLookUps
from store import probes
from store.database import Database

Names = tuple[str, ...]


class Cards:
    """Names are looked up every time, since aliases move. A card never changes, so it is kept."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.by_id = cached(LRUCache(1024), lock=threading.Lock())(self._read)
        self.signs = cached(LRUCache(1024), lock=threading.Lock())(self._read_signs)
        self.find_together = SharedLookUps[Names, dict[str, ProbeCard]](self.find).get

    def find(self, names: Sequence[str]) -> dict[str, ProbeCard]:
        with self._database() as session:
            ids = probes.resolve(session, names)
        cards: dict[str, ProbeCard] = {}
        for at, name in enumerate(names):
            if name not in ids:
                raise probes.not_found(name, f"probes[{at}]")
            cards[name] = card = self.by_id(ids[name])
            if card.model != (first := cards[names[0]].model):
                reason = f"one request reads one model; received {first} and {card.model}"
                raise InvalidInput("models_differ", reason).at(f"probes[{at}]")
        return cards

    def _read(self, probe_id: str) -> ProbeCard:
        with self._database() as session:
            return probes.get_card(session, probe_id)

    def _read_signs(self, probe_id: str) -> list[float] | None:
        with self._database() as session:
            return signs_in(probes.load(session, probe_id).weights)
