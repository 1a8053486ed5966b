"""A whole job on a GPU that is not the first. It is simulated, so this runs anywhere."""

import pytest

from tests.support.api import make_rows
from tests.support.gpus import two_gpus
from tests.support.tags import make_tagged_rows
from workers.fitting.methods.registry import METHODS
from workers.fitting.tags import descent


@pytest.fixture
def device():
    with two_gpus():
        yield "cuda:1"


def test_every_method_is_fitted_and_scored_without_mixing_devices(worker, monkeypatch):
    mean, devices = METHODS["mean"], []

    def fit(spec, problem):
        devices.append(str(problem.activations.device))
        return mean.fit(spec, problem)

    monkeypatch.setitem(METHODS, "mean", mean._replace(fit=fit))
    job = worker.train(list(METHODS))
    assert devices[0] == "cuda:1"
    assert (job.status, job.result.failed_fits) == ("succeeded", [])
    for probe in job.result.probes:
        scoring, _ = worker.score(probe.id, make_rows(4))
        assert (scoring.status, scoring.result.num_errors) == ("succeeded", 0)


def test_so_is_every_tagging_method(worker, monkeypatch):
    monkeypatch.setattr(descent, "_MAX_EPOCHS", 1)
    job = worker.train(None, make_tagged_rows(15), task="tagging")
    assert (job.status, job.result.failed_fits, len(job.result.probes)) == ("succeeded", [], 3)
    scoring, _ = worker.score(job.result.probes[-1].id, make_rows(4))
    assert (scoring.status, scoring.result.num_errors) == ("succeeded", 0)
