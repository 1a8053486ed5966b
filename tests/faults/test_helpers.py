"""One training job on two workers."""

import json
import signal

import pytest

from tests.support.api import make_rows, ok
from tests.support.categories import category_rows
from tests.support.comparing import assert_holds
from tests.support.processes import eventually

SPECS = [{"method": "mean"}, {"method": "attention"}, {"method": "covariance", "rank": 4}]
REQUESTS = {
    "a blend with a control": {
        "specs": [SPECS[0], SPECS[2], {"method": "blend"}],
        "layers": [1, 3],
        "controls": ["shuffled_labels"],
    },
    "a monitor": {"specs": SPECS[1:], "purpose": "monitor", "layers": [2], "num_seeds": 2},
}
_HELD = "SELECT 1 FROM tasks WHERE job_id = %s AND kind = %s AND claim_token IS NOT NULL"


def jobs_workers(cluster):
    return ok(cluster.api.get("/v1/models"))["data"][0]["workers"]["jobs"]


@pytest.fixture(scope="module")
def second(cluster):
    eventually(lambda: jobs_workers(cluster) == 1)
    worker = cluster.spawn("worker", "--queue", "jobs")
    eventually(lambda: jobs_workers(cluster) == 2)
    yield worker
    worker.signal_group(signal.SIGCONT)
    worker.stop()


def claims(worker, job_id):
    lines = (json.loads(line) for line in worker.log.splitlines() if job_id in line)
    return [line["kind"] for line in lines if line["event"] == "claimed"]


def helper_of(cluster, second, job_id):
    workers = [cluster.workers["jobs"], second]
    eventually(lambda: any("train" in claims(worker, job_id) for worker in workers))
    return next(worker for worker in workers if "train" not in claims(worker, job_id))


def outcome(api, job):
    """Without what differs between any two jobs."""
    result = job["result"]
    probes = [
        {k: p[k] for k in ("method", "layers", "validation", "test")} for p in result["probes"]
    ]
    best = [p["id"] for p in result["probes"]].index(result["best_probe"])
    long, controls = ([one["test"] for one in result[key]] for key in ("by_length", "controls"))
    return [
        probes,
        best,
        long,
        controls,
        api.predict(result["best_probe"], ["so warm"])[0]["labels"],
    ]


@pytest.mark.parametrize("name", REQUESTS)
def test_two_workers_give_what_one_gives(cluster, second, embedded, name):
    api, rows = cluster.api, category_rows(48, seed=len(name))
    rows = [row | {"text": " ".join([row["text"]] * 9)} for row in rows]
    job_id, seen = api.start_job(rows, **REQUESTS[name]), []
    while not (job := api.job(job_id, wait=0.1))["finished_at"]:
        seen.append(job["progress"])
    assert "fit" in claims(helper_of(cluster, second, job_id), job_id)
    alone = embedded.api.train(rows, **REQUESTS[name])
    assert_holds(outcome(api, api.finished(job_id)), outcome(embedded.api, alone), within=1e-4)
    fitted = [(one["done"], one["total"]) for one in seen if one["stage"] == "fitting"]
    assert (fitted, len({total for _, total in fitted})) == (sorted(fitted), 1)
    assert not list((cluster.settings["data_dir"] / "cache/entries").glob(f"{job_id}*"))


def start_long(api, seed):
    rows = make_rows(24, seed=seed, length=4000)
    specs = [{"method": "attention"}, {"method": "attention", "heads": 2}, {"method": "mean"}]
    return api.start_job(rows, overflow="window", specs=specs, layers=[4])


@pytest.mark.usefixtures("second")
def test_cancelling_stops_both_and_leaves_no_task(cluster, sql):
    api, job_id = cluster.api, start_long(cluster.api, seed=5100)
    eventually(lambda: sql.execute(_HELD, [job_id, "extract"]).fetchone())
    ok(api.post(f"/v1/jobs/{job_id}/cancel"))
    left = "SELECT 1 FROM tasks WHERE job_id = %s"
    eventually(lambda: not sql.execute(left, [job_id]).fetchone(), seconds=20)
    assert (api.job(job_id)["status"], api.probes_of(job_id)) == ("cancelled", [])
    api.train()


@pytest.mark.parametrize(("kind", "fate"), [("extract", "frozen"), ("fit", "killed")])
def test_a_job_outlives_its_helper_and_loses_no_try(cluster, second, sql, kind, fate):
    eventually(lambda: jobs_workers(cluster) == 2)
    job_id = start_long(cluster.api, seed=len(kind) + 5000)
    helper = helper_of(cluster, second, job_id)

    def freeze_it_at_work():
        helper.signal_group(signal.SIGSTOP)
        is_at_work = sql.execute(f"{_HELD} FOR UPDATE SKIP LOCKED", [job_id, kind]).fetchone()
        if not is_at_work:
            helper.signal_group(signal.SIGCONT)
        return is_at_work

    try:
        eventually(freeze_it_at_work)
        if fate == "killed":
            helper.child.kill()
            helper.signal_group(signal.SIGCONT)
        job = cluster.api.finished(job_id)
    finally:
        helper.signal_group(signal.SIGCONT)
    assert (job["attempts"], len(cluster.api.probes_of(job_id))) == (1, 3)
