"""A training job on two workers is cancelled, or loses its helper."""

import signal

import pytest

from tests.support import gate
from tests.support.api import make_rows, ok
from tests.support.faults import SHARED_LENGTH, freeze, helper_of, second_worker
from tests.support.processes import eventually

SPECS = [{"method": "mean"}, {"method": "last"}, {"method": "attention"}]


@pytest.fixture(scope="module")
def second(cluster):
    with second_worker(cluster, "jobs") as worker:
        yield worker


def start_shared(api, seed):
    rows = make_rows(24, seed=seed, length=SHARED_LENGTH)
    return api.start_job(rows, overflow="window", specs=SPECS, layers=[1], recipe="fixed")


@pytest.mark.usefixtures("second")
def test_cancelling_stops_both_and_leaves_no_task(cluster, sql):
    api = cluster.api
    with gate.closed(cluster, "sharing"), gate.closed(cluster, "extract") as wait:
        job_id = start_shared(api, seed=5100)
        wait()
        ok(api.post(f"/v1/jobs/{job_id}/cancel"))
    left = "SELECT 1 FROM tasks WHERE job_id = %s"
    eventually(lambda: not sql.execute(left, [job_id]).fetchone(), seconds=20)
    assert (api.job(job_id)["status"], api.probes_of(job_id)) == ("cancelled", [])
    api.train()


@pytest.mark.parametrize(("kind", "fate"), [("extract", "frozen"), ("fit", "killed")])
def test_a_job_outlives_its_helper_and_loses_no_try(cluster, second, sql, kind, fate):
    with gate.closed(cluster, "sharing"), gate.closed(cluster, kind) as wait:
        job_id = start_shared(cluster.api, seed=len(kind) + 5000)
        wait()
        helper = helper_of(cluster, second, job_id)
        freeze(helper, sql, job_id, kind)
    try:
        if fate == "killed":
            helper.child.kill()
            helper.signal_group(signal.SIGCONT)
        job = cluster.api.finished(job_id)
    finally:
        helper.signal_group(signal.SIGCONT)
    assert (job["attempts"], len(cluster.api.probes_of(job_id))) == (1, 3)
