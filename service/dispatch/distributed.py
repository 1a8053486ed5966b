"""The distributed mode: work goes out through Celery, and replies come back on Redis lists."""

import asyncio
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from typing import Any

from cachetools import TTLCache
from kombu.exceptions import OperationalError
from redis import RedisError
from redis.asyncio import BlockingConnectionPool, Redis

from broker import protocol
from broker.url import BrokerUrl
from probeserve.errors import Unavailable
from schemas.batches import (
    SCORE_BATCH,
    WAKE_UP,
    BatchReply,
    Queue,
    ScoreBatch,
    own_queue_name,
    queue_name,
)
from schemas.models import WorkerDetails

_TAKEN_WITHIN_SECONDS = 1  # or the batch is offered to all, and the first to take it scores it


@contextmanager
def _reaching_broker() -> Iterator[None]:
    try:
        yield
    except (RedisError, OperationalError, OSError) as error:
        is_untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
        fact = "has a certificate that cannot be verified" if is_untrusted else "does not answer"
        raise Unavailable("broker_unavailable", f"the broker (Redis) {fact}") from error


class CeleryDispatcher:
    def __init__(self, url: BrokerUrl, timeout_seconds: float) -> None:
        self._timeout_seconds = timeout_seconds
        self._celery = protocol.make_celery(url, set_as_current=False)
        pool = BlockingConnectionPool.from_url(
            max_connections=1024,
            timeout=protocol.SOCKET_TIMEOUT_SECONDS,
            **protocol.client_options(url),
        )
        self._redis: Any = Redis.from_pool(pool)
        self._present: TTLCache[str, list[str]] = TTLCache(maxsize=1024, ttl=0.5)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._redis:
            yield

    async def workers(self, queue: Queue, model: str) -> list[str]:
        key = protocol.presence_key(queue, model)
        if not (names := self._present.get(key)):  # a worker that has just come up counts at once
            with _reaching_broker():
                found = await self._redis.eval(protocol.LIST_PRESENT, 1, key)
            names = self._present[key] = sorted(name.decode() for name in found)
        return names

    async def details(self, queue: Queue, model: str) -> list[WorkerDetails]:
        keys = list(map(protocol.details_key, await self.workers(queue, model)))
        with _reaching_broker():
            found = await self._redis.mget(keys) if keys else []
        return [WorkerDetails.model_validate_json(one) for one in found if one]

    async def score(self, model: str, batch: ScoreBatch, worker: str | None) -> BatchReply:
        reply_key = f"probeserve.reply.{uuid.uuid4().hex}"
        deadline = time.time() + self._timeout_seconds
        with _reaching_broker():
            named = {"batch": batch.model_dump_json(), "reply_key": reply_key, "deadline": deadline}
            if worker:
                await self._publish(SCORE_BATCH, own_queue_name(worker), named)
                if reply := await self._redis.blpop([reply_key], timeout=_TAKEN_WITHIN_SECONDS):
                    return BatchReply.model_validate_json(reply[1])
            offer = partial(self._publish, SCORE_BATCH, queue_name("score", model), named)
            if not (worker and await self._redis.exists(protocol.taker_key(reply_key))):
                await offer()
            reply = await self._reply(model, reply_key, deadline, offer)
            return BatchReply.model_validate_json(reply)

    async def wake(self, model: str) -> None:
        queue = queue_name("jobs", model)
        with _reaching_broker():
            if not await self._redis.llen(queue):  # wake-ups are all alike: one waiting is enough
                await self._publish(WAKE_UP, queue, {})

    async def _reply(
        self, model: str, key: str, deadline: float, offer: Callable[[], Awaitable[None]]
    ) -> bytes:
        """Short waits, so that a stalled broker or a vanished worker is noticed in seconds."""
        presence, queue = protocol.presence_key("score", model), queue_name("score", model)
        places = presence, queue, key, protocol.taker_key(key)
        while not (reply := await self._redis.blpop([key], timeout=1)):
            if not await self.workers("score", model):
                raise Unavailable("no_worker", f"the scoring workers for {model} are gone")
            if time.time() > deadline:
                reason = f"no worker answered within {self._timeout_seconds:g} seconds"
                raise Unavailable("score_timeout", reason)
            state = await self._redis.eval(protocol.FIND_BATCH, len(places), *places)
            if state == b"unseen":  # a worker took it from the queue, and died or must load again
                await offer()
            if state == b"lost":
                raise Unavailable("worker_lost", "the worker died while scoring; try again")
        return reply[1]

    async def _publish(self, name: str, queue: str, named: dict[str, object]) -> None:
        # kwargsrepr: Celery would otherwise copy callers' texts into its logs.
        options = {"queue": protocol.ExpiringQueue(queue), "kwargsrepr": "", "ignore_result": True}
        await asyncio.to_thread(self._celery.send_task, name, kwargs=named, **options)
