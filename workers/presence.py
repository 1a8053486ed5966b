"""Telling the API, through Redis, that this worker has its model loaded.

Run as a module it is a health check: exit status 0 if a worker on this host is present.
"""

import socket
import sys
import threading
from contextlib import suppress
from typing import Any, get_args

from redis import Redis, RedisError

from schemas.settings import Settings
from schemas.tasks import Queue
from store import broker


class Presence:
    def __init__(self, redis: Redis, key: str, worker: str) -> None:
        self._redis, self._key, self._worker = redis, key, worker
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
                lasts = str(broker.PRESENCE_SECONDS)
                self._redis.eval(broker.ANNOUNCE, 1, self._key, self._worker, lasts)
            self._leaving.wait(1)


def is_host_present(settings: Settings) -> bool:
    redis: Any = Redis.from_url(str(settings.broker_url), **broker.CLIENT_OPTIONS)
    now, _ = redis.time()
    keys = [broker.presence_key(q, name) for q in get_args(Queue) for name, _ in settings.sources]
    present = [name for key in keys for name in redis.zrangebyscore(key, f"({now}", "+inf")]
    return any(name.decode().endswith(f"@{socket.gethostname()}") for name in present)


if __name__ == "__main__":
    sys.exit(0 if is_host_present(Settings()) else 1)
