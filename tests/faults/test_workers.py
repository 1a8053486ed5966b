"""Workers that die, freeze, stop or run out of disk."""

import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.support.api import error_of, make_rows, ok
from tests.support.faults import assert_done_once, freeze, job_held_in, start_training
from tests.support.processes import eventually


def kill(cluster, victim):
    worker = cluster.workers["jobs"]
    if victim == "child":
        worker.child.kill()
    else:
        worker.kill()
        cluster.start_worker("jobs")


@pytest.mark.parametrize(
    ("stage", "victim"),
    [
        ("tokenizing", "child"),
        ("extracting", "worker"),
        ("fitting", "child"),
        ("scoring", "worker"),
        ("evaluating", "child"),
    ],
)
def test_a_kill_in_any_stage_costs_one_try(cluster, sql, stage, victim):
    with job_held_in(stage, cluster, sql) as job_id:
        kill(cluster, victim)
    assert assert_done_once(cluster.api, job_id)["attempts"] == 2


def test_a_kill_inside_the_saving_transaction_leaves_no_half_made_probe(cluster, sql):
    with sql.transaction():
        sql.execute("LOCK TABLE probe_weights IN EXCLUSIVE MODE")
        job_id = cluster.api.start_job()
        blocked = (
            "SELECT 1 FROM pg_locks WHERE relation = 'probe_weights'::regclass AND NOT granted"
        )
        eventually(lambda: sql.execute(blocked).fetchone())
        kill(cluster, "child")
    assert assert_done_once(cluster.api, job_id)["attempts"] == 2


def test_a_job_that_kills_every_worker_fails_after_three_tries(cluster):
    api = cluster.api
    job_id = api.start_slow_job()
    for attempt in (1, 2, 3):
        eventually(lambda attempt=attempt: api.job(job_id)["attempts"] == attempt)
        kill(cluster, "child")
    job = api.job(job_id, wait=60)
    assert (job["status"], job["error"]["code"], job["attempts"]) == ("failed", "worker_lost", 3)
    assert api.probes_of(job_id) == []
    api.train()


def test_a_worker_that_wakes_after_its_lease_changes_nothing(cluster, sql):
    api, sleeper = cluster.api, cluster.workers["jobs"]
    with job_held_in("fitting", cluster, sql) as job_id:
        freeze(sleeper, sql, job_id)
    stand_in = cluster.spawn("worker", "--queue", "jobs")
    try:
        job = assert_done_once(api, job_id)
    finally:
        sleeper.signal_group(signal.SIGCONT)
        stand_in.stop()
    api.train()  # only the sleeper is left, so it is through with the old job
    assert assert_done_once(api, job_id) == job


def test_sigterm_hands_the_job_back_without_waiting_for_the_lease(cluster, sql):
    api = cluster.api
    job_id = api.start_slow_job()
    eventually(lambda: api.job(job_id)["progress"]["stage"] == "fitting")
    assert cluster.workers["jobs"].stop() == 0
    task = sql.execute("SELECT claim_token, failures FROM tasks WHERE job_id = %s", [job_id])
    assert (task.fetchone(), api.job(job_id)["status"]) == ((None, 0), "queued")
    ok(api.post(f"/v1/jobs/{job_id}/cancel"))
    cluster.start_worker("jobs")
    cluster.wait_until_ready()


def test_a_disk_that_fills_fails_the_job_by_name_and_the_worker_goes_on(cluster):
    api = cluster.api
    api.train()
    child = cluster.workers["jobs"].child
    before = child.rlimit(psutil.RLIMIT_FSIZE)
    child.rlimit(psutil.RLIMIT_FSIZE, (200_000, before[1]))  # less than one text's activations
    try:
        job = api.job(start_training(api, "attention", length=2000), wait=60)
    finally:
        child.rlimit(psutil.RLIMIT_FSIZE, before)
    assert (job["status"], job["error"]["code"]) == ("failed", "disk_full")
    assert api.probes_of(job["id"]) == []
    api.train()


def test_a_damaged_cache_changes_no_result(cluster):
    request = {"rows": make_rows(seed=77), "specs": [{"method": "covariance", "rank": 4}]}
    entries = cluster.settings["data_dir"] / "cache/entries"
    of_other_jobs = set(entries.iterdir())
    first = cluster.api.train(**request)["result"]["probes"][0]["test"]["metrics"]["log_loss"]
    own = sorted(set(entries.iterdir()) - of_other_jobs)
    assert own
    for at, path in enumerate(own):
        path.write_bytes(path.read_bytes()[:-9]) if at % 2 else path.unlink()
    again = cluster.api.train(**request)["result"]["probes"][0]["test"]["metrics"]["log_loss"]
    assert again["value"] == pytest.approx(first["value"], abs=1e-3)


def test_a_killed_scorer_is_a_503_and_is_replaced(cluster):
    api, scorer = cluster.api, cluster.workers["score"].child
    probe = api.train_probe(overflow="window")
    with ThreadPoolExecutor() as pool:
        idle = scorer.cpu_times().user
        reply = pool.submit(api.try_score, probe, ["warm " * 50_000] * 12)
        eventually(lambda: scorer.cpu_times().user > idle + 0.2)
        scorer.kill()
        assert error_of(reply.result(), 503)["code"] == "worker_lost"
    eventually(lambda: api.try_score(probe, ["warm"]).is_success)
