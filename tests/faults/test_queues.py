"""What becomes of a batch in Redis when a worker cannot score it."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from schemas.batches import queue_name
from tests.support import gate
from tests.support.api import ok
from tests.support.faults import paused
from tests.support.processes import eventually


def num_calls(cluster, command):
    stats = cluster.redis.client.info("commandstats")
    return stats.get(f"cmdstat_{command}", {"calls": 0})["calls"]


@pytest.fixture(autouse=True)
def one_scorer(cluster):
    eventually(lambda: ok(cluster.api.get("/v1/models"))["data"][0]["workers"]["score"] == 1)


def test_a_worker_takes_no_batch_while_it_loads_its_model(cluster):
    def connections():
        return {client["id"] for client in cluster.redis.client.client_list()}

    with gate.closed(cluster, "loading") as wait:
        earlier, second = connections(), cluster.spawn("worker", "--queue", "score")
        try:
            wait()
            eventually(lambda: connections() - earlier)
            before = num_calls(cluster, "lpush")
            for _ in range(20):
                cluster.api.predict("standing", ["warm"])
        finally:
            second.kill()
    assert num_calls(cluster, "lpush") - before == 20  # so none had to be sent again


def test_a_batch_that_vanishes_with_a_worker_is_sent_again_and_no_key_lasts(cluster):
    redis, queue = cluster.redis.client, queue_name("score", cluster.models[0])
    with ThreadPoolExecutor() as pool:
        with paused(cluster.workers["score"]):
            reply = pool.submit(cluster.api.try_score, "standing", ["warm"])
            eventually(lambda: redis.llen(queue), seconds=8)
            assert [key for key in redis.scan_iter() if redis.ttl(key) == -1] == []
            redis.delete(queue)
        ok(reply.result())
    assert num_calls(cluster, "hset") == 0  # as Kombu would, for each message that a worker holds
