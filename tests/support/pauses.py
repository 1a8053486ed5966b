"""Keeping jobs in the queue, so that a test can act between their submission and their end."""

from contextlib import contextmanager

from tests.support.api import ok
from tests.support.gate import closed


def start_calibration(api, probe, **request):
    stated = {} if "dataset" in request else {"threshold": 0.5}
    body = {"probe": probe, "positive_label": "zebra", **stated, **request}
    return ok(api.post("/v1/jobs/calibrate", json=body), 202)["id"]


@contextmanager
def paused(deployment, probe):
    """The one worker is held at the end of a job on `probe`. Later jobs then run in order."""
    with closed(deployment, "evaluating") as reached:
        start_calibration(deployment.api, probe)
        reached()
        yield
