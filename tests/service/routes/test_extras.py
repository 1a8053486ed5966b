"""The extras may be left out, and a caller's own specs may not."""

import pytest

from schemas.training import TrainRequest
from store import jobs
from store.tables import DatasetRecord
from tests.support.api import ok
from tests.support.deployments import in_one_mode


def methods(request):
    return [spec.method for spec in TrainRequest.model_validate(request).without_extras().specs]


@in_one_mode
@pytest.mark.parametrize(
    "own", [["mean"], ["mean", "attention"], ["mean", "blend"], ["mean", "attention", "blend"]]
)
def test_a_job_keeps_the_callers_own_specs_also_when_it_is_sent_again(api, own):
    request = {"specs": [{"method": method} for method in own], "extras": True}
    for _ in range(2):
        job = ok(api.submit(**request), 202)
        api.post(f"/v1/jobs/{job['id']}/cancel")
        request = job["request"]
        assert methods(request) == own


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_a_job_from_before_the_extras_were_counted_can_lose_them_and_be_retried(database):
    request = TrainRequest(dataset="ds")
    with database.begin() as session:
        session.add(DatasetRecord(id="ds", num_rows=1, labels={}, warnings=[]))
        job = jobs.submit_training(session, request, "key")
        job.request = {name: x for name, x in job.request.items() if name != "num_extra_specs"}
        assert methods(job.request) == ["mean", "quadratic", "covariance"]
        assert jobs.find_repeated(session, "key", request) is job
