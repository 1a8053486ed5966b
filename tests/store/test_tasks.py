"""The job state machine, on SQLite and on Postgres."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from schemas.base import ErrorDetail
from schemas.jobs import Progress
from schemas.scoring_jobs import ScoreJobRequest, ScoreJobResult
from schemas.training import TrainRequest
from store import jobs, results, subtasks, tasks
from store.tables import DatasetRecord, ProbeRecord

LAPSED = -1
RESULT = ScoreJobResult(num_rows=0, num_errors=0, probes=[], comparisons=[])
ERROR = ErrorDetail(code="broken", message="it broke")


@pytest.fixture(autouse=True)
def inputs(database):
    with database.begin() as session:
        session.add(DatasetRecord(id="ds", num_rows=1, labels={}, warnings=[]))
        session.add(ProbeRecord(id="p", card={}))


def do(database, action, *arguments):
    with database.begin() as session:
        return action(session, *arguments)


def submit(database, model="m"):
    return do(database, jobs.submit_training, TrainRequest(dataset="ds", model=model)).id


def submit_chunks(database, count):
    request = ScoreJobRequest(probes=["p"], datasets=["ds"])
    rows = [DatasetRecord(id="ds", num_rows=count)]
    return do(database, jobs.submit_scoring, request, "m", {"p": "p"}, rows, 1).id


def claim(database, seconds=60):
    return do(database, tasks.claim, ["m"], seconds)


def test_racing_workers_claim_each_task_of_their_model_once(database):
    submitted = [submit(database) for _ in range(20)]
    submit(database, model="other")

    def work(_):
        """Until none is left, as a worker does: a claim skips a row that another has locked."""
        return list(iter(lambda: claim(database), None))

    with ThreadPoolExecutor(8) as pool:
        claims = [held for own in pool.map(work, range(8)) for held in own]
    assert sorted(held.task.job_id for held in claims) == submitted


def test_a_worker_whose_lease_lapsed_can_change_nothing(database):
    job_id, stale = submit(database), claim(database, LAPSED)
    assert do(database, tasks.sweep) == ["m"]
    fresh = claim(database)
    assert not do(database, tasks.renew, stale, 60, None)
    assert not do(database, tasks.succeed, stale, RESULT, [])
    do(database, tasks.fail, stale, ERROR)
    do(database, tasks.hand_back, stale)
    assert do(database, tasks.sweep) == []
    assert do(database, tasks.succeed, fresh, RESULT, [])
    job = do(database, jobs.get, job_id)
    assert (job.status, job.attempts, job.error) == ("succeeded", 2, None)


def test_the_third_failure_ends_a_job_and_shutdowns_do_not_count(database):
    job_id = submit(database)
    for _ in range(4):
        do(database, tasks.hand_back, claim(database))
    for _ in range(2):
        do(database, tasks.retry, claim(database), ERROR)
    assert do(database, jobs.get, job_id).status == "queued"
    do(database, tasks.retry, claim(database), ERROR)
    job = do(database, jobs.get, job_id)
    assert (job.status, job.attempts, job.error["code"]) == ("failed", 7, "broken")
    assert claim(database) is None


def test_a_cancelled_job_stays_cancelled(database):
    job_id, held = submit(database), claim(database)
    do(database, jobs.cancel, job_id)
    assert not do(database, tasks.succeed, held, RESULT, [])
    assert do(database, jobs.get, job_id).status == "cancelled"


def test_a_new_job_waits_for_one_chunk_and_not_the_whole_back_fill(database):
    submit_chunks(database, 50)
    claim(database)
    training = submit(database)
    assert claim(database).task.job_id == training


def test_results_stop_at_a_gap_and_a_chunk_counts_once(database):
    job_id = submit_chunks(database, 3)
    first, second, third = (claim(database) for _ in range(3))
    for held, line in ((third, "c"), (first, "a"), (first, "again")):
        do(database, tasks.finish_chunk, held, line)
    assert list(results.read_lines(database, job_id)) == [["a"]]
    assert claim(database) is None
    do(database, tasks.finish_chunk, second, "b")
    assert list(results.read_lines(database, job_id)) == [["a"], ["b"], ["c"]]
    assert claim(database).task.kind == "conclude"


def test_chunks_that_end_together_conclude_once_whatever_the_progress_shows(database):
    job_id = submit_chunks(database, 24)
    claims = [claim(database) for _ in range(24)]
    assert [held.chunk.start for held in claims] == list(range(24))
    do(database, tasks.renew, claims[0], 60, Progress(stage="scoring", done=5, total=999))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda held: do(database, tasks.finish_chunk, held, "row"), claims))
    last = claim(database).task
    assert (last.job_id, last.kind, claim(database)) == (job_id, "conclude", None)


def test_a_back_fill_goes_on_under_a_stream_of_new_jobs_that_never_lets_up(database):
    back_fill, served = submit_chunks(database, 50), []
    claim(database)
    for _ in range(12):
        submit(database)
        submit_chunks(database, 3)
        served.append(claim(database).task.job_id == back_fill)
    assert served == [False, True] * 6


def test_subtasks_go_to_the_pool_alone_and_never_fail_or_requeue_their_job(database):
    job_id, held = submit(database), claim(database)
    ids = do(database, subtasks.offer, held, "fit", [{"crew": "ours"}] * 5)
    models = [held.task.model]
    assert do(database, tasks.claim, models, 60, ["theirs"]) is None
    failing, lapsed, busy = (
        do(database, tasks.claim, models, s, ["ours"]) for s in (60, LAPSED, 60)
    )
    assert [one.task.id for one in (failing, lapsed, busy)] == ids[:3]
    do(database, tasks.fail, failing, ERROR)
    assert [do(database, subtasks.take_back, held) for _ in range(4)] == [ids[1], *ids[3:], None]
    do(database, tasks.retry, busy, ERROR)
    assert do(database, subtasks.still_open, held) == set()
    job = do(database, jobs.get, job_id)
    assert (job.status, job.attempts) == ("running", 1)


def test_a_worker_whose_lease_lapsed_cannot_touch_the_next_workers_subtasks(database):
    _, stale = submit(database), claim(database, LAPSED)
    do(database, subtasks.offer, stale, "fit", [{}] * 2)
    do(database, tasks.sweep)
    fresh = claim(database)
    ids = do(database, subtasks.offer, fresh, "fit", [{}] * 2)
    for action, *arguments in [
        (subtasks.offer, "fit", [{}]),
        (subtasks.still_open,),
        (subtasks.take_back,),
        (subtasks.withdraw,),
    ]:
        with pytest.raises(tasks.ClaimLost):
            do(database, action, stale, *arguments)
    assert do(database, subtasks.still_open, fresh) == set(ids)
    do(database, subtasks.withdraw, fresh)
    assert do(database, subtasks.still_open, fresh) == set()
