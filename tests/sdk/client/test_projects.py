"""A project's handle, where replies are lost and several people label."""

import warnings

import pytest

import probeserve
from tests.support.api import ok
from tests.support.projects import Project, make_pool, try_project, unlabelled


@pytest.fixture
def made(embedded):
    return Project(embedded.api, make_pool(40))


def numbers(rows):
    return {one["row"] for one in rows}


def test_a_lost_reply_strands_no_row_and_handles_share_rows_only_by_name(relay, client, made):
    mine, theirs = client.project(made.id), client.project(made.id)
    relay.faults.append("lose")
    own, other = numbers(mine.next(10)), set()
    while rows := numbers(theirs.next(20)):
        theirs.label_rows(dict.fromkeys(rows, "apple"))
        other |= rows
    assert (len(own), other) == (10, set(range(40)) - own)
    assert numbers(client.project(made.id, labeller=mine.labeller).next(10)) == own


def test_lost_replies_make_one_project_and_one_job(embedded, relay, client, made):
    api = embedded.api
    before, log = len(api.all_of("/v1/projects")), api.upload(unlabelled(make_pool(8)))
    relay.faults.append("lose")
    client.project(datasets=[log], labels=["apple", "zebra"])
    assert len(api.all_of("/v1/projects")) == before + 1

    made.label(20)
    project, before = client.project(made.id), len(api.all_of("/v1/jobs"))
    relay.faults += ["lose", "cut"]
    job = project.submit_training(specs=[{"method": "mean"}])
    assert len(api.all_of("/v1/jobs")) == before + 1
    api.finished(job["id"])


def test_a_name_means_one_project(embedded, client):
    ids = [ok(try_project(embedded.api, make_pool(8), name="twice"), 201)["id"] for _ in "ab"]
    for call, code in [
        (lambda: client.project("twice"), "project_ambiguous"),
        (lambda: client.project("twice", datasets=["ds_1"]), "project_exists"),
        (lambda: client.project("never"), "project_not_found"),
        (client.project, "invalid_request"),
        (client.project(ids[0]).undo, "nothing_to_undo"),
        (lambda: client.project(ids[0]).label(0, None), "label_missing"),
    ]:
        with pytest.raises(probeserve.ProbeserveError) as raised:
            call()
        assert raised.value.code == code


def test_a_labelling_loop_hears_each_warning_once(client, made):
    project, other = client.project(made.id), client.project(made.id)
    with warnings.catch_warnings(record=True, action="always") as caught:
        while rows := project.next(20):
            project.label_rows({row: made.rows[row]["label"] for row in numbers(rows)})
        assert [one.message.code for one in caught] == ["pool_exhausted"]
        project.state()
        other.label(0, "zebra")
    assert [(one.message.code, one.filename) for one in caught] == [
        ("pool_exhausted", __file__),
        ("labels_replaced", __file__),
    ]


def test_waiting_ends_with_the_time_or_with_the_reading(embedded, client):
    api = embedded.api
    slow = api.start_slow_job(num_seeds=50)  # the rows wait their turn
    project = client.project(ok(try_project(api, make_pool(8)), 201)["id"])
    with pytest.raises(TimeoutError, match=project.id):
        project.wait(timeout=0)
    client.cancel(project.state()["job"])
    client.cancel(slow)
    with pytest.raises(probeserve.JobFailed, match="was cancelled"):
        project.next()
