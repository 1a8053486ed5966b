"""Memory with a cap and an expiry, for entries that are looked up elsewhere. Plain Python."""

import threading
import time
from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


@dataclass(eq=False)
class CacheEntry(Generic[Value]):
    """It stands in `index` under `key` until it is evicted or expires."""

    index: "dict[Any, CacheEntry[Value]]"
    key: Hashable
    value: Value
    num_bytes: int
    children: "dict[Any, CacheEntry[Value]]" = field(default_factory=dict)


class ExpiringLru:
    """Hold `lock` to call it, or to read an index: a thread of its own drops what has expired."""

    def __init__(self, max_bytes: int, seconds: float) -> None:
        self._max_bytes, self._seconds = max_bytes, seconds
        self._last_used: OrderedDict[CacheEntry[Any], float] = OrderedDict()
        self._is_sweeping = False
        self.lock = threading.Lock()
        self.num_bytes = self.num_evicted = 0

    def add(self, entry: CacheEntry[Any]) -> None:
        if entry.num_bytes > self._max_bytes:  # it would push out all the others, and then itself
            return
        entry.index[entry.key] = entry
        self.num_bytes += entry.num_bytes
        self.touch(entry)
        if not self._is_sweeping:
            self._is_sweeping = True
            threading.Thread(target=self._sweep, name="expiry", daemon=True).start()

    def touch(self, entry: CacheEntry[Any]) -> None:
        self._last_used[entry] = time.monotonic()
        self._last_used.move_to_end(entry)

    def resize(self, entry: CacheEntry[Any], num_bytes: int) -> None:
        self.num_bytes += num_bytes - entry.num_bytes
        entry.num_bytes = num_bytes

    def trim(self) -> None:
        while self.num_bytes > self._max_bytes:
            self._drop_oldest()
            self.num_evicted += 1

    def _drop_oldest(self) -> None:
        entry, _ = self._last_used.popitem(last=False)
        self.num_bytes -= entry.num_bytes
        del entry.index[entry.key]

    def _sweep(self) -> None:
        while True:
            with self.lock:
                while self._last_used and (left := self._seconds_left()) <= 0:
                    self._drop_oldest()
                if not self._last_used:
                    self._is_sweeping = False
                    return
            time.sleep(left)

    def _seconds_left(self) -> float:
        return next(iter(self._last_used.values())) + self._seconds - time.monotonic()
