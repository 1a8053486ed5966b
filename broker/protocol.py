"""What the API and the workers agree on about Redis."""

import os
from typing import Any

import kombu
from celery import Celery

from broker.url import BrokerUrl
from schemas.batches import Queue, queue_name

SOCKET_TIMEOUT_SECONDS = 2
PRESENCE_SECONDS = 10
REPLY_SECONDS = 60
QUEUE_SECONDS = 60  # after its last message; whoever still waits sends theirs again

_TIMEOUTS: dict[str, Any] = {
    "socket_timeout": SOCKET_TIMEOUT_SECONDS,
    "socket_connect_timeout": SOCKET_TIMEOUT_SECONDS,
}

# A model's workers are a sorted set, scored by when each one's presence ends on Redis's clock.
ANNOUNCE = """
local now = redis.call('TIME')[1]
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now)
redis.call('ZADD', KEYS[1], now + ARGV[2], ARGV[1])
redis.call('EXPIRE', KEYS[1], ARGV[2])
redis.call('SET', KEYS[2], ARGV[3], 'EX', ARGV[2])
"""
LIST_PRESENT = "return redis.call('ZRANGEBYSCORE', KEYS[1], '(' .. redis.call('TIME')[1], '+inf')"
# KEYS: the presence set, the queue, the reply, and the name of the worker that took the batch.
FIND_BATCH = """
if redis.call('EXISTS', KEYS[3]) == 1 then return 'held' end
local taker = redis.call('GET', KEYS[4])
if not taker then return redis.call('LLEN', KEYS[2]) > 0 and 'held' or 'unseen' end
local ends = tonumber(redis.call('ZSCORE', KEYS[1], taker) or 0)
return ends > tonumber(redis.call('TIME')[1]) and 'held' or 'lost'
"""


class ExpiringQueue(kombu.Queue):  # type: ignore[misc]
    """Leaves nothing in Redis once its workers have died."""

    def __init__(self, name: str = "", **options: Any) -> None:
        super().__init__(name, **options | {"expires": QUEUE_SECONDS})

    def queue_bind(self, *_: Any, **__: Any) -> None:
        """A binding is a key with no expiry, and messages that name their queue need none."""


def taker_key(reply_key: str) -> str:
    return f"{reply_key}:taker"


def details_key(worker: str) -> str:
    return f"probeserve.details.{worker}"


def presence_key(queue: Queue, model: str) -> str:
    return f"{queue_name(queue, model)}:workers"


def client_options(url: BrokerUrl) -> dict[str, Any]:
    """For a Redis client's `from_url`."""
    return {"url": url.address, **url.tls, **_TIMEOUTS}


def make_celery(url: BrokerUrl, **options: Any) -> Celery:
    # Celery lets these win over its settings, and they are meant for another program.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    app = Celery("probeserve", **options)
    app.conf.update(
        broker_url=url.address,
        broker_use_ssl=url.tls,
        # Kombu would keep a dead worker's messages, texts and all, in keys with no expiry.
        broker_transport_options=_TIMEOUTS | {"ack_emulation": False},
        broker_connection_timeout=SOCKET_TIMEOUT_SECONDS,
        accept_content=["json"],
        task_ignore_result=True,
        task_publish_retry=False,
    )
    return app
