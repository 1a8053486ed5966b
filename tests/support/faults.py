"""Jobs that spend a while in every stage, and stopping a worker in a chosen one."""

import itertools
import signal
import time

from tests.support.api import make_rows
from tests.support.processes import eventually

_fresh_seeds = itertools.count(1000)  # texts that no cache has seen
_STAGE = """SELECT progress->>'stage' FROM jobs JOIN tasks ON job_id = jobs.id
            WHERE jobs.id = %s AND claim_token IS NOT NULL"""
BULK_ROWS = 1500


def start_long_training(api, method="mean"):
    rows = make_rows(24, seed=next(_fresh_seeds), length=4000)
    request = {"overflow": "window", "recipe": "fixed", "num_seeds": 8}
    return api.start_job(rows, specs=[{"method": method}], **request)


def start_long_bulk(api):
    return api.start_bulk(["standing"], make_rows(BULK_ROWS, seed=next(_fresh_seeds)))


def freeze_in(stage, worker, sql, job_id):
    """Lets the worker run in short steps, so that no stage can pass unseen."""

    def step():
        worker.signal_group(signal.SIGCONT)
        time.sleep(0.02)
        worker.signal_group(signal.SIGSTOP)
        time.sleep(0.01)
        return sql.execute(_STAGE, [job_id]).fetchone() == (stage,)

    try:
        eventually(step, pause=0)
    except BaseException:
        worker.signal_group(signal.SIGCONT)
        raise


def assert_done_once(api, job_id):
    job = api.finished(job_id)
    if job["kind"] == "train":
        assert [card["id"] for card in api.probes_of(job_id)] == [job["result"]["best_probe"]]
    else:
        rows = api.all_of(f"/v1/jobs/{job_id}/results")
        assert [row["index"] for row in rows] == list(range(BULK_ROWS))
        assert job["result"]["probes"][0]["test"]["num_rows"] == BULK_ROWS
    return job
