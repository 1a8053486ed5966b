"""A job's submission against the deletion of what it reads."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from probeserve.errors import Conflict, NotFound
from schemas.scoring_jobs import ScoreJobRequest
from store import jobs
from store.tables import DatasetRecord, ProbeRecord

TARGETS = [(DatasetRecord, "ds_1"), (ProbeRecord, "probe_1")]


def submit(session):
    request = ScoreJobRequest(probes=["probe_1"], datasets=["ds_1"])
    rows = [DatasetRecord(id="ds_1", num_rows=1)]
    jobs.submit_scoring(session, request, "m", {"probe_1": "probe_1"}, rows, 1)


@pytest.mark.parametrize("first", ["submit", "delete"])
@pytest.mark.parametrize(("table", "target"), TARGETS)
def test_whichever_comes_second_is_refused_though_the_first_is_not_committed(
    database, table, target, first
):
    with database.begin() as session:
        session.add(DatasetRecord(id="ds_1", num_rows=1, labels={}, warnings=[]))
        session.add(ProbeRecord(id="probe_1", card={}))
    steps = {"submit": submit, "delete": lambda s: jobs.delete_input(s, table, target, "in_use")}
    ended = threading.Event()

    def run_the_other():
        with database.begin() as session:
            steps.popitem()[1](session)

    with ThreadPoolExecutor() as pool, database.begin() as session:
        steps.pop(first)(session)
        session.flush()
        second = pool.submit(run_the_other)
        second.add_done_callback(lambda _: ended.set())
        assert not ended.wait(0.2)
    assert isinstance(second.exception(), Conflict if first == "submit" else NotFound)
