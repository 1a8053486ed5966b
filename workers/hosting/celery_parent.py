"""The parent process of `probeserve worker`. Run as a module, with a queue and a model."""

import os
import signal
import socket
import sys
import uuid
from contextlib import suppress
from typing import Any, cast

from celery import bootsteps, signals

from broker import protocol
from broker.url import BrokerUrl
from runtime.logs import configure_logging
from schemas.batches import Queue, own_queue_name, queue_name
from schemas.settings import Settings
from workers.hosting.celery_child import CANNOT_START, WIND_DOWN


class TakeWorkWhenLoaded(bootsteps.StartStopStep):  # type: ignore[misc]
    """Celery would take a message while its child is loading, and hold it for all that time."""

    requires = ("celery.worker.consumer.tasks:Tasks",)

    def start(self, consumer: Any) -> None:
        qos, pool = consumer.task_consumer.channel.qos, consumer.pool._pool
        has_room = qos.can_consume
        # A child is listed there from the end of its loading until it dies.
        qos.can_consume = lambda: bool(pool._fileno_to_inq) and has_room()


def main(queue: Queue, model: str) -> int:
    settings = Settings()
    configure_logging(settings.log_level)  # Celery warns before it sets up its own
    name = f"{queue}-{uuid.uuid4().hex[:8]}@{socket.gethostname()}"
    url = BrokerUrl.read(settings.broker_url)
    app = protocol.make_celery(url, include=["workers.hosting.celery_child"])
    queues = [queue_name(queue, model), *([own_queue_name(name)] if queue == "score" else [])]
    app.steps["consumer"].add(TakeWorkWhenLoaded)
    app.conf.update(
        probeserve_queue=queue,
        probeserve_model=model,
        probeserve_worker=name,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        # A wake-up is acknowledged before it runs, so Redis never delivers it again
        # however long the job takes. The lease in the database recovers lost work.
        task_acks_late=False,
        task_queues=list(map(protocol.ExpiringQueue, queues)),
        task_time_limit=settings.score_timeout_seconds if queue == "score" else None,
        worker_disable_prefetch=True,  # a busy worker must not hold what an idle one could take
        worker_enable_remote_control=False,
        worker_lost_wait=1,
        worker_redirect_stdouts=False,
        worker_pool_start_method="spawn",  # CUDA does not survive a fork
        worker_prefetch_multiplier=1,
        worker_proc_alive_timeout=settings.model_load_seconds,
    )
    worker = app.Worker(
        hostname=name,
        pool_cls="prefork",  # the one pool that can kill a hung child
        concurrency=1,
        quiet=True,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )

    def tell_child(number: int) -> None:
        with suppress(AttributeError, ProcessLookupError):  # no child yet, or not any more
            for pid in worker.pool.info["processes"]:
                os.kill(pid, number)

    def wind_down(**_: Any) -> None:
        tell_child(WIND_DOWN)

    def give_up(*_: Any) -> None:
        tell_child(signal.SIGKILL)
        os._exit(1)

    signals.worker_shutting_down.connect(wind_down)
    signal.signal(CANNOT_START, give_up)
    worker.start()
    return int(worker.exitcode or 0)


if __name__ == "__main__":
    sys.exit(main(cast(Queue, sys.argv[1]), sys.argv[2]))
