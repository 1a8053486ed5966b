"""Two scoring workers, of which one is killed."""

import pytest

from tests.support.api import ok
from tests.support.comparing import assert_holds
from tests.support.processes import eventually
from tests.support.traffic import live_traffic


@pytest.fixture
def second(cluster):
    def count():
        return ok(cluster.api.get("/v1/models"))["data"][0]["workers"]["score"]

    eventually(lambda: count() == 1)
    worker = cluster.spawn("worker", "--queue", "score")
    eventually(lambda: count() == 2)
    yield worker
    worker.kill()
    eventually(lambda: count() == 1)


def test_conversations_stay_with_their_worker_and_outlive_it(cluster, second):
    api = cluster.api
    probe = api.train_probe(specs=[{"method": "attention"}], max_tokens=64, overflow="window")
    steps = list(live_traffic(seed=0, count=30, num_chats=8))
    rows = [{"messages": chat} for chats in steps for chat in chats]
    job = api.finished(api.start_bulk([probe], rows))  # a job reads everything afresh
    expected = [row["predictions"][probe] for row in api.all_of(f"/v1/jobs/{job['id']}/results")]

    found = []
    for at, chats in enumerate(steps):
        if at == 25:
            second.kill()
        found += api.predict(probe, None, conversations=chats)
        if at < 25:
            usage = ok(api.try_score(probe, None, conversations=chats))["usage"]
            never_read = 2 * len(chats)  # a last window that holds only the end of a turn
            assert usage["num_cached_tokens"] >= usage["num_tokens"] - never_read
    assert_holds(found, expected, within=1e-4)

    redis = cluster.redis.client
    assert [key for key in redis.scan_iter() if redis.ttl(key) == -1] == []
