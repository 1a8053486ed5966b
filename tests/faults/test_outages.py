"""Redis, Postgres, a scorer or an API replica is away, and nothing is restarted by hand."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import httpx
import pytest

from broker import protocol
from tests.support import gate
from tests.support.api import Api, error_of, make_rows, ok
from tests.support.faults import assert_done_once, paused, start_bulk, start_training
from tests.support.processes import eventually, free_port

SCORE = {"probes": ["standing"], "texts": ["warm"]}


@contextmanager
def restarted(server):
    server.stop()
    try:
        yield
    finally:
        server.start()


@pytest.mark.parametrize("outage", ["redis restarted", "redis paused", "postgres restarted"])
def test_scoring_says_why_and_every_job_ends_once(cluster, own_postgres, outage):
    api = cluster.api
    away, code = {
        "redis restarted": (restarted(cluster.redis), "broker_unavailable"),
        "redis paused": (paused(cluster.redis.process), "broker_unavailable"),
        "postgres restarted": (restarted(own_postgres), "database_unavailable"),
    }[outage]
    with ExitStack() as meanwhile:
        # One job is under way and one has chunks to come. Both go on once the outage has begun.
        with gate.closed(cluster, "tokenizing") as wait:
            with paused(cluster.workers["jobs"]):
                accepted = [start_bulk(api), start_training(api)]
            wait()
            meanwhile.enter_context(away)
        refused = api.post("/v1/score", json=SCORE, timeout=20)
        assert (error_of(refused, 503)["code"], refused.headers["retry-after"]) == (code, "1")
        error_of(api.get("/readyz"), 503)
        ok(api.get("/healthz"))
        assert "probeserve_requests_total" in api.get("/metrics").text
        if code == "broker_unavailable":
            accepted.append(api.start_job())
    eventually(lambda: api.post("/v1/score", json=SCORE).is_success)
    for job_id in [*accepted, api.start_job()]:
        assert_done_once(api, job_id)


def test_sixty_calls_on_a_stalled_worker_block_nothing_else(cluster):
    api, texts = cluster.api, [row["text"] for row in make_rows(60)]
    expected, job_id = api.chances("standing", texts), ok(api.get("/v1/probes/standing"))["job"]

    with ThreadPoolExecutor(60) as pool:
        with paused(cluster.workers["score"]):
            calls = [pool.submit(api.chances, "standing", [text]) for text in texts]
            eventually(lambda: api.metric("queue_depth") == 59)
            ok(api.get("/healthz"))
            assert api.job(job_id)["status"] == "succeeded"
            refused = api.try_score("standing", texts)
            assert error_of(refused, 429)["code"] == "queue_full"
            assert refused.headers["retry-after"]
            assert not any(call.done() for call in calls)
        assert [call.result()[0] for call in calls] == pytest.approx(expected, abs=1e-4)


def test_the_texts_of_callers_who_hang_up_leave_the_queue_unscored(cluster):
    api, body = cluster.api, {"probes": ["standing"], "texts": ["warm " * 9000] * 10}
    before = api.metric("predictions_total")
    with paused(cluster.workers["score"]):
        with cluster.callers(9, "POST /v1/score", body):
            eventually(lambda: api.metric("queue_depth") == 89, seconds=5)
        eventually(lambda: api.metric("queue_depth") == 0, seconds=5)
    assert len(api.predict("standing", ["warm"] * 99)) == 99
    assert api.metric("predictions_total") - before == 1 + 99  # one was with the worker


def test_two_replicas_agree_and_one_finishes_what_the_other_accepted(cluster):
    port = free_port()
    replica, api = cluster.start_api(port), cluster.api
    with Api(f"http://127.0.0.1:{port}") as other, ThreadPoolExecutor(8) as pool:
        eventually(lambda: other.get("/readyz").is_success, ignoring=[httpx.TransportError])
        for _ in range(2):
            probe = api.train_probe(alias="shared")
            assert other.predict("shared", ["warm"])[0]["probe"] == probe
        texts = [row["text"] for row in make_rows(40)]
        mixed = pool.map(lambda at: (api, other)[at % 2].chances(probe, [texts[at]])[0], range(40))
        assert list(mixed) == pytest.approx(api.chances(probe, texts), abs=1e-4)
        with gate.closed(cluster, "scoring"):
            job_id = start_bulk(other)
            replica.kill()
    assert assert_done_once(api, job_id)["attempts"] == 1


def test_a_data_set_that_vanishes_under_a_job_fails_it_by_name(cluster, sql):
    """The API refuses the deletion, but someone may go to the database."""
    with paused(cluster.workers["jobs"]):
        job = cluster.api.job(start_bulk(cluster.api))
        sql.execute("DELETE FROM datasets WHERE id = %s", job["request"]["datasets"])
    job = cluster.api.job(job["id"], wait=60)
    assert (job["status"], job["error"]["code"]) == ("failed", "dataset_not_found")


def test_a_whole_scorer_killed_beside_another_fails_only_its_own_batch(cluster):
    api, redis, first = cluster.api, cluster.redis.client, cluster.workers["score"]
    probe = api.train_probe(overflow="window")

    def busy_seconds(worker):
        return worker.child.cpu_times().user - idle[worker]

    with ThreadPoolExecutor() as pool:
        cluster.start_worker("score")
        eventually(lambda: ok(api.get("/v1/models"))["data"][0]["workers"]["score"] == 2)
        pair = [first, cluster.workers["score"]]
        idle = {worker: worker.child.cpu_times().user for worker in pair}
        doomed = pool.submit(api.try_score, probe, ["\x01" * 65_000])
        eventually(lambda: redis.keys(protocol.taker_key("*")), pause=0.005)
        eventually(lambda: any(busy_seconds(worker) > 0.05 for worker in pair), pause=0.005)
        pair.sort(key=busy_seconds, reverse=True)
        victim, cluster.workers["score"] = pair
        victim.kill()
        assert error_of(doomed.result(timeout=40), 503)["code"] == "worker_lost"
    ok(api.post("/v1/score", json=SCORE, timeout=20))
