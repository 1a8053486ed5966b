"""Running scores at the ends of finished windows, for the prefix cache.

With `per_message` or tags, a running score grows with the text. Each snapshot then keeps only what
its own window changed, and restoring a score takes the snapshots of all windows so far.
"""

import hashlib
from collections.abc import Iterator, Sequence
from itertools import groupby, takewhile
from typing import Any, NamedTuple

from probeserve.probes.running import Running, Snapshot
from workers.activations.resuming import bytes_of
from workers.scoring.expiring_lru import CacheEntry, ExpiringLru
from workers.scoring.items import TokenizedItem

_EMPTY_BYTES = 400


class WindowEnd(NamedTuple):
    digest: bytes  # of all that a running score depends on, up to here
    messages: set[int]  # in this window, if they are scored one by one
    num_pooled: int  # up to here


def window_ends(text: TokenizedItem) -> Iterator[WindowEnd]:
    """Of each window but the last."""
    digest = hashlib.sha256(f"{text.item.caller} {text.item.per_message}".encode())
    done, has_details = 0, text.has_details
    for window in text.encoded.windows[:-1]:
        own = text.tokens[done : done + len(window.pooled)] if has_details else []
        digest.update(window.to_bytes())
        strings = groupby(own, lambda token: (token.message, token.field))
        digest.update(repr([(place, len(list(alike))) for place, alike in strings]).encode())
        done += len(window.pooled)
        yield WindowEnd(digest.digest(), {token.message or 0 for token in own}, done)


class Snapshots:
    def __init__(self, lru: ExpiringLru) -> None:
        self._lru = lru
        self._entries: dict[Any, CacheEntry[Snapshot]] = {}

    def save(self, text: TokenizedItem, end: WindowEnd) -> None:
        for running in text.scores:
            snapshot, key = running.snapshot(), _key(text, end, running)
            size = 2 * bytes_of(snapshot.state.parts) if snapshot.state else _EMPTY_BYTES
            if snapshot.by_message is not None:
                changed = {message: snapshot.by_message[message] for message in end.messages}
                snapshot = snapshot._replace(by_message=changed)
                size += sum(bytes_of(state.parts) for state in changed.values())
            with self._lru.lock:
                if key not in self._entries:
                    self._lru.add(CacheEntry(self._entries, key, snapshot, size))
                self._lru.trim()

    def restore(self, text: TokenizedItem, ends: Sequence[WindowEnd]) -> int:
        """From the latest window that every probe has finished. Gives the count of windows."""

        def is_saved(at: int) -> bool:
            return all(_key(text, ends[at], running) in self._entries for running in text.scores)

        with self._lru.lock:
            if text.has_details:
                needed = list(takewhile(is_saved, range(len(ends))))
            else:
                needed = list(filter(is_saved, range(len(ends))))[-1:]
            if not needed:
                return 0
            for running in text.scores:
                entries = [self._entries[_key(text, ends[at], running)] for at in needed]
                running.restore(*(entry.value for entry in entries))
                for entry in reversed(entries):  # so that the later ones are dropped first
                    self._lru.touch(entry)
        return needed[-1] + 1


def _key(text: TokenizedItem, end: WindowEnd, running: Running) -> tuple[bytes, str]:
    mask = text.masks.get(running, b"")[: end.num_pooled]
    digest = hashlib.sha256(end.digest + mask).digest() if 0 in mask else end.digest
    return digest, running.probe.card["id"]
