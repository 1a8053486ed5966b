"""The health check that deployments run: exit status 0 if a worker on this host is present."""

import socket
import sys
from typing import Any, get_args

from redis import Redis

from broker import protocol
from broker.url import BrokerUrl
from schemas.batches import Queue
from schemas.settings import Settings


def is_host_present(settings: Settings) -> bool:
    redis: Any = Redis.from_url(**protocol.client_options(BrokerUrl.read(settings.broker_url)))
    now, _ = redis.time()
    keys = [protocol.presence_key(q, name) for q in get_args(Queue) for name, _ in settings.sources]
    present = [name for key in keys for name in redis.zrangebyscore(key, f"({now}", "+inf")]
    return any(name.decode().endswith(f"@{socket.gethostname()}") for name in present)


if __name__ == "__main__":
    sys.exit(0 if is_host_present(Settings()) else 1)
