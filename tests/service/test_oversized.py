"""No one request stops the service. `benchmarks.limits` times the same refusals."""

import psutil
import pytest

from tests.support.api import error_of, make_rows, ok
from tests.support.deployments import in_one_mode
from tests.support.oversized import OVERSIZED, Probes, cap_memory
from tests.support.processes import eventually, peak_growths


@pytest.fixture(scope="module")
def probes(deployment):
    cap_memory(deployment.server.popen.pid)
    yield Probes.train(deployment.api)
    cap_memory(deployment.server.popen.pid, psutil.RLIM_INFINITY)


@pytest.mark.parametrize("name", OVERSIZED)
@in_one_mode
def test_it_is_refused_by_its_limit_before_the_cost_is_paid(deployment, probes, name):
    case, told = OVERSIZED[name], []
    sent = case.make(probes)
    (growth,) = peak_growths(
        [deployment.server.popen.pid], lambda: told.extend(case.send(deployment, sent))
    )
    status, message = told
    assert (status, f"PROBESERVE_{case.setting}" in message) == (case.status, True), message
    assert growth < 100e6 + 2 * len(sent)
    assert deployment.api.predict(probes.windowed, ["warm"])


def test_many_probes_on_short_texts_go_in_many_batches(api):
    job = api.train(specs=[{"method": "mass_mean"}] * 5, layers=[0, 1], recipe="fixed")
    names, counts = [probe["id"] for probe in job["result"]["probes"]], []
    for some in (names[:1], names):
        before = api.metric("batch_tokens_count")
        results = ok(api.post("/v1/score", json={"probes": some, "texts": ["a"] * 500}))["results"]
        assert [list(result["predictions"]) for result in results] == [some] * 500
        counts.append(api.metric("batch_tokens_count") - before)
    assert counts[0] == 1
    assert counts[1] >= 5


@in_one_mode
def test_a_scoring_jobs_chunks_shrink_with_its_results(api, probes):
    request = {"probes": probes.many_classes, "datasets": [api.upload(make_rows(13_000))] * 1024}
    error = error_of(api.post("/v1/jobs/score", json=request), 422)
    assert (error["code"], "PROBESERVE_MAX_CHUNKS" in error["message"]) == ("too_many_rows", True)


def test_callers_who_wait_for_a_job_and_hang_up_are_forgotten(deployment, api):
    job_id = api.start_slow_job()
    try:
        with deployment.callers(200, f"GET /v1/jobs/{job_id}?wait=3600"):
            eventually(lambda: api.metric("waiters") == 200, seconds=20)
        eventually(lambda: api.metric("waiters") == 0, seconds=20)
    finally:
        ok(api.post(f"/v1/jobs/{job_id}/cancel"))
