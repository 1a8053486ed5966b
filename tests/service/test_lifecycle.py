"""Starting, stopping and dying."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from schemas.batches import queue_name
from tests.support import gate
from tests.support.api import error_of, ok
from tests.support.deployments import COMPOSE, Deployment
from tests.support.models import save_tiny_model
from tests.support.processes import clean_environment, eventually

TEXTS = ["warm and kind", "cold but lovely"]


def wait_until_fitting(api, job_id, attempt=1):
    def fitting():
        job = api.job(job_id)
        return job["attempts"] == attempt and job["progress"]["stage"] == "fitting"

    eventually(fitting)


def test_a_restart_keeps_scores_and_hands_the_running_job_back(deployment, api, probe):
    before, job_id = api.chances(probe, TEXTS), api.start_slow_job()
    wait_until_fitting(api, job_id)
    with ThreadPoolExecutor() as pool:
        polling = pool.submit(api.get, f"/v1/jobs/{job_id}?wait=100")
        api.job(job_id, wait=1)  # by when that poll has arrived
        deployment.stop()
    assert error_of(polling.result(), 503)["code"] == "shutting_down"
    deployment.start()
    assert api.chances(probe, TEXTS) == before
    wait_until_fitting(api, job_id, attempt=2)
    ok(api.post(f"/v1/jobs/{job_id}/cancel"))


def test_after_a_kill_the_job_resumes_and_other_weights_are_refused(tmp_path):
    model = save_tiny_model("llama", tmp_path / "model")
    with Deployment(tmp_path, [model], forked=True) as deployment:
        api = deployment.api
        first = api.train()
        probe = first["result"]["best_probe"]
        second_server = deployment.run("serve", "--port", "0")
        assert (second_server.returncode, "another server" in second_server.stderr) == (1, True)

        with gate.closed(deployment, "fitting"):
            job_id = api.start_job(specs=[{"method": "attention"}], recipe="fixed")
            wait_until_fitting(api, job_id)
            deployment.server.kill()
        save_tiny_model("llama", tmp_path / "model", seed=1)
        deployment.start()
        job = api.job(job_id, wait=60)
        assert (job["status"], job["attempts"]) == ("succeeded", 2)
        assert job["result"]["extraction"]["num_cached_tokens"] == 0  # the cache is of old weights

        error = error_of(api.try_score(probe, TEXTS), 409)
        assert ok(api.get(f"/v1/probes/{probe}"))["revision"] in error["message"]
        assert ok(api.get("/v1/models"))["data"][0]["revision"] in error["message"]


def test_a_job_that_outlasts_its_lease_and_is_announced_again_runs_once(distributed):
    api, redis = distributed.api, distributed.redis.client
    job_id = api.start_slow_job()
    wait_until_fitting(api, job_id)
    # Redis delivers again only what is unacknowledged, however long the job takes.
    assert redis.hlen("unacked") == 0
    waiting = api.start_job()  # the sweeper now sends wake-ups again and again
    queue = queue_name("jobs", distributed.models[0])
    num_wake_ups = redis.llen(queue)  # a worker that was already awake leaves the first job's
    job = api.job(job_id, wait=2 * distributed.settings["lease_seconds"])  # past IDLE_SECONDS too
    assert (job["status"], job["attempts"]) == ("running", 1)
    assert redis.llen(queue) <= max(num_wake_ups, 1)
    ok(api.post(f"/v1/jobs/{job_id}/cancel"))
    assert api.job(waiting, wait=60)["attempts"] == 1


def test_a_model_with_no_worker_is_listed_and_its_jobs_wait(distributed):
    api = distributed.api
    unserved = ok(api.get("/v1/models"))["data"][1]
    assert (unserved["workers"], unserved["depth"]) == ({"score": 0, "jobs": 0}, None)
    job_id = api.start_job(model=unserved["name"])
    api.train()
    assert api.job(job_id)["status"] == "queued"
    ok(api.post(f"/v1/jobs/{job_id}/cancel"))


def test_the_workers_health_check_in_compose(distributed):
    _, _, *arguments = COMPOSE["score-worker"]["healthcheck"]["test"]

    def check(**settings):
        environment = clean_environment(**distributed.settings | settings)
        return subprocess.run([sys.executable, *arguments], env=environment).returncode

    assert (check(), check(models="not/served")) == (0, 1)


def test_the_api_process_does_not_load_torch(distributed):
    def loads_torch(pid):
        return any("libtorch" in mapping.path for mapping in psutil.Process(pid).memory_maps())

    assert loads_torch(distributed.workers["score"].child.pid)
    assert not loads_torch(distributed.server.popen.pid)


@pytest.mark.parametrize(
    ("arguments", "settings", "reason"),
    [
        (["serve"], {"lease_seconds": "soon"}, "PROBESERVE_LEASE_SECONDS"),
        (["serve"], {"database_url": ""}, "needs a Postgres"),
        (["serve"], {"broker_url": "sentinel://127.0.0.1:1"}, "Sentinel"),
        (["worker", "--queue", "jobs"], {"broker_url": "sentinel://127.0.0.1:1"}, "Sentinel"),
        (["worker", "--queue", "score", "--model", "other"], {}, "not served here"),
        (["worker", "--queue", "jobs"], {"broker_url": ""}, "needs PROBESERVE_BROKER_URL"),
    ],
)
def test_a_wrong_setting_is_one_line(distributed, arguments, settings, reason):
    ended = distributed.run(*arguments, **settings)
    assert (ended.returncode, ended.stderr.count("\n")) == (1, 1)
    assert reason in ended.stderr


def test_the_api_asks_for_the_migration(distributed, postgres):
    """Afresh, since a fork would not show a line that some import prints."""
    ended = distributed.run("serve", afresh=True, database_url=postgres.new_database())
    assert (ended.returncode, ended.stderr.count("\n")) == (1, 1)
    assert "probeserve migrate" in ended.stderr


def test_a_worker_that_cannot_load_its_model_exits(distributed, tmp_path):
    ended = distributed.run("worker", "--queue", "score", models=tmp_path)
    assert ended.returncode != 0
    assert f"cannot load {tmp_path}" in ended.stderr


LOSING_THE_GPU = """
import torch
from service.cli import app
from workers.scoring.loaded_probes import LoadedProbes

def fail(*_):
    raise torch.AcceleratorError("CUDA error: an illegal memory access\\nand more")

LoadedProbes.get = fail
app()
"""


def test_an_embedded_server_that_loses_its_gpu_answers_says_why_and_exits(tmp_path, tiny_folder):
    program = [sys.executable, "-c", LOSING_THE_GPU]
    with Deployment(tmp_path, [tiny_folder("llama")], program=program) as deployment:
        refused = deployment.api.try_score(deployment.api.train_probe(), TEXTS)
        assert "GPU failed" in error_of(refused, 503)["message"]
        assert deployment.server.popen.wait(30) == 70
        assert "this process exits: CUDA error: an illegal memory access" in deployment.server.log
