"""Telling the API, through Redis, that this worker has its model loaded."""

import threading
from contextlib import suppress

from redis import Redis, RedisError

from broker import protocol
from schemas.models import WorkerDetails


class Presence:
    def __init__(self, redis: Redis, key: str, details: WorkerDetails) -> None:
        self._redis, self._key, self._worker = redis, key, details.name
        self._details = details.model_dump_json()
        self._leaving = threading.Event()
        self._thread = threading.Thread(target=self._announce, name="presence", daemon=True)
        self._thread.start()

    def withdraw(self) -> None:
        self._leaving.set()
        self._thread.join()
        with suppress(RedisError):
            self._redis.zrem(self._key, self._worker)

    def _announce(self) -> None:
        while not self._leaving.is_set():
            with suppress(RedisError):  # said again in a second, which also covers a restart
                lasts = str(protocol.PRESENCE_SECONDS)
                keys = self._key, protocol.details_key(self._worker)
                self._redis.eval(protocol.ANNOUNCE, 2, *keys, self._worker, lasts, self._details)
            self._leaving.wait(1)
