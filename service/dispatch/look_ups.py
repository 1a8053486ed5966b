"""Fewer queries for what every request must look up afresh."""

import asyncio
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from fastapi.concurrency import run_in_threadpool

Key = TypeVar("Key", bound=Hashable)
Found = TypeVar("Found")


class SharedLookUps(Generic[Key, Found]):
    """Concurrent callers share a look-up, but never one that began before they asked."""

    def __init__(self, find: Callable[[Key], Found]) -> None:
        self._find = find
        self._waiting: dict[Key, asyncio.Task[Found]] = {}
        self._running: dict[Key, asyncio.Task[Found]] = {}

    async def get(self, key: Key) -> Found:
        if key not in self._waiting:
            self._waiting[key] = asyncio.create_task(self._find_next(key))
        return await asyncio.shield(self._waiting[key])

    async def _find_next(self, key: Key) -> Found:
        if earlier := self._running.get(key):
            await asyncio.wait([earlier])
        self._running[key] = self._waiting.pop(key)
        try:
            return await run_in_threadpool(self._find, key)
        finally:
            del self._running[key]
