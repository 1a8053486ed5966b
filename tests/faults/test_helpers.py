"""One training job on two workers."""

import pytest

from tests.support import gate
from tests.support.categories import category_rows
from tests.support.comparing import assert_holds
from tests.support.deployments import Deployment
from tests.support.faults import claims, paused, second_worker
from tests.support.forks.client import fork_server
from tests.support.processes import clean_environment, eventually

SPECS = [{"method": "mean"}, {"method": "attention"}, {"method": "covariance", "rank": 4}]
REQUESTS = {
    "a blend with a control": {
        "specs": [SPECS[0], SPECS[2], {"method": "blend"}],
        "layers": [1, 3],
        "controls": ["shuffled_labels"],
    },
    "a monitor": {"specs": SPECS[1:], "purpose": "monitor", "layers": [2], "num_seeds": 2},
}


@pytest.fixture(scope="module")
def second(cluster):
    """From another fork server, since the two workers must agree without sharing a hash seed."""
    with fork_server(clean_environment()), second_worker(cluster, "jobs") as worker:
        yield worker


@pytest.fixture(scope="module")
def single(cluster, tmp_path_factory):
    folder, batch_tokens = tmp_path_factory.mktemp("single"), cluster.settings["batch_tokens"]
    with Deployment(folder, cluster.models, forked=True, batch_tokens=batch_tokens) as deployment:
        yield deployment.api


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
def test_two_workers_give_what_one_gives(cluster, second, single, name):
    api, rows = cluster.api, category_rows(48, seed=len(name))
    rows = [row | {"text": " ".join([row["text"]] * 2)} for row in rows]
    with gate.closed(cluster, "sharing") as wait:
        with paused(second):  # so that it is the helper
            job_id, seen = api.start_job(rows, **REQUESTS[name]), []
            wait()
        eventually(lambda: "fit" in claims(second, job_id))
    while not (job := api.job(job_id, wait=0.1))["finished_at"]:
        seen.append(job["progress"])
    assert set(claims(second, job_id)) == {"extract", "fit"}
    alone = single.train(rows, **REQUESTS[name])
    assert_holds(outcome(api, api.finished(job_id)), outcome(single, alone), within=1e-4)
    fitted = [(one["done"], one["total"]) for one in seen if one["stage"] == "fitting"]
    assert (fitted, len({total for _, total in fitted})) == (sorted(fitted), 1)
    assert not list((cluster.settings["data_dir"] / "cache/entries").glob(f"{job_id}*"))
