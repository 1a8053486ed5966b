"""Jobs that no cache has seen, and catching a worker in a chosen stage of one."""

import itertools
import json
import signal
from contextlib import contextmanager

from tests.support import gate
from tests.support.api import make_rows, ok
from tests.support.processes import eventually

_fresh_seeds = itertools.count(1000)
_STAGE = """SELECT progress->>'stage' FROM jobs JOIN tasks ON job_id = jobs.id
            WHERE jobs.id = %s AND claim_token IS NOT NULL"""
_UNLOCKED = """SELECT 1 FROM tasks WHERE job_id = %s AND kind = %s AND claim_token IS NOT NULL
               FOR UPDATE SKIP LOCKED"""
BULK_ROWS = 600  # three chunks
SHARED_LENGTH = 150  # 24 such texts make several shards, at the cluster's size of batch


def start_training(api, method="mean", length=SHARED_LENGTH):
    rows = make_rows(24, seed=next(_fresh_seeds), length=length)
    return api.start_job(rows, specs=[{"method": method}], overflow="window", recipe="fixed")


def start_bulk(api):
    return api.start_bulk(["standing"], make_rows(BULK_ROWS, seed=next(_fresh_seeds)))


@contextmanager
def paused(process):
    process.signal_group(signal.SIGSTOP)
    try:
        yield
    finally:
        process.signal_group(signal.SIGCONT)


@contextmanager
def job_held_in(stage, cluster, sql):
    """Gives its id, once the database too says that a worker has it in that stage."""
    start = start_bulk if stage in ("scoring", "evaluating") else start_training
    with gate.closed(cluster, stage) as wait:
        job_id = start(cluster.api)
        wait()
        eventually(lambda: sql.execute(_STAGE, [job_id]).fetchone() == (stage,))
        yield job_id


def freeze(worker, sql, job_id, kind="train"):
    """Not while it renews its lease, or its lock would keep the task from everyone else."""

    def attempt():
        worker.signal_group(signal.SIGSTOP)
        if not (is_free := sql.execute(_UNLOCKED, [job_id, kind]).fetchone()):
            worker.signal_group(signal.SIGCONT)
        return is_free

    eventually(attempt)


@contextmanager
def second_worker(cluster, queue):
    def count():
        return ok(cluster.api.get("/v1/models"))["data"][0]["workers"][queue]

    eventually(lambda: count() == 1, pause=0.2)
    worker = cluster.spawn("worker", "--queue", queue)
    eventually(lambda: count() == 2, pause=0.2)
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


def assert_done_once(api, job_id):
    job = api.finished(job_id)
    if job["kind"] == "train":
        assert [card["id"] for card in api.probes_of(job_id)] == [job["result"]["best_probe"]]
    else:
        rows = api.all_of(f"/v1/jobs/{job_id}/results")
        assert [row["index"] for row in rows] == list(range(BULK_ROWS))
        assert job["result"]["probes"][0]["test"]["num_rows"] == BULK_ROWS
    return job
