"""Which scoring worker has a text's prefix. Every API process reaches the same answer alone."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

from cachetools import TTLCache

from probeserve.messages import strings_of
from schemas.batches import Item

_OPENING_CHARS = 64
_MOST_OPENINGS = 100_000


class Affinity(NamedTuple):
    worker: str | None = None
    has_prefix: bool = False  # so that the text is worth a wait


class AffinityRouter:
    def __init__(self, seconds: float) -> None:
        self._seen: TTLCache[int, None] = TTLCache(_MOST_OPENINGS, seconds)

    def route(self, item: Item, workers: Sequence[str]) -> Affinity:
        opening = zlib.crc32(f"{item.caller} {_opening(item)}".encode())
        was_seen = opening in self._seen
        self._seen[opening] = None  # which also renews it
        return Affinity(workers[opening % len(workers)], was_seen)


def _opening(item: Item) -> str:
    """What stays as it grows: the user's first turn, since all may share a system prompt."""
    if isinstance(item.content, str):
        return item.content[:_OPENING_CHARS]
    first = next((m for m in item.content if m["role"] == "user"), item.content[0])
    return "".join(string.text for string in strings_of(first))
