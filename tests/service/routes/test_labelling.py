"""Rows are handed out, and labels come back."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import gate
from tests.support.api import error_of, ok
from tests.support.deployments import Deployment, in_one_mode
from tests.support.processes import eventually
from tests.support.projects import Project, make_pool


def rows_of(batch):
    return {one["row"] for one in batch}


def test_labellers_at_once_get_different_rows_and_their_own_again(api):
    project = Project(api)
    with ThreadPoolExecutor(6) as threads:
        batches = list(threads.map(lambda k: project.next(10, labeller=f"#{k}"), range(6)))
        assert len(set().union(*map(rows_of, batches))) == 60
        assert rows_of(project.next(10, labeller="#2")) == rows_of(batches[2])
        list(threads.map(project.answer, batches))
    found = project.get()
    assert (found["counts"]["num_labelled"], found["is_current"]) == (60, True)


@in_one_mode
def test_a_quarter_are_random_even_one_row_at_a_time(api):
    project, reasons = Project(api), Counter()
    for _ in range(24):
        (one,) = project.next(1)
        reasons[one["reason"]] += 1
        project.answer([one])
    assert reasons["random"] == 6
    assert reasons["uncertain"] > reasons["likely_positive"] > 0
    chances = [one["chance"] for one in project.listed(status="labelled")]
    assert sum(chance is not None for chance in chances) == 6


@in_one_mode
def test_copies_are_labelled_once_and_near_copies_in_different_batches(api):
    base = make_pool(40)
    near = [row | {"text": row["text"] + "."} for row in base]
    loud = [row | {"text": row["text"].upper()} for row in base if row["label"] == "zebra"]
    project, seen = Project(api, base + near + loud * 4), []
    while batch := project.next():
        assert len({row % 40 for row in rows_of(batch)}) == len(batch)
        seen += rows_of(batch)
        project.answer(batch)
    assert sorted(seen) == list(range(80))
    assert project.get()["estimate"]["prevalence"]["value"] == 0.5  # each copy counts


def test_a_label_or_a_skip_can_be_taken_back(api):
    project = Project(api)
    batch = project.next(8, labeller="ana")
    project.answer(batch, labeller="ana")
    drawn = next(one for one in batch if one["reason"] == "random")
    counts = ok(project.try_labels({"row": drawn["row"], "label": None}, labeller="ana"))["counts"]
    assert (counts["num_labelled"], counts["num_random"]) == (7, 1)
    assert drawn["row"] not in rows_of(project.next(labeller="ben"))
    assert project.next(1, labeller="ana") == [drawn]

    assert ok(project.try_labels({"row": drawn["row"], "skip": True}))["counts"]["num_skipped"] == 1
    assert drawn not in project.next(100, labeller="ana")
    ok(project.try_labels({"row": drawn["row"], "label": None}))
    assert project.next(1) == [drawn]
    project.answer([drawn], labeller="ben")
    reply = ok(project.try_labels({"row": drawn["row"], "label": None}, labeller="ana"))
    assert (reply["warnings"][0]["code"], reply["counts"]["num_labelled"]) == ("labels_kept", 8)
    reply = ok(project.try_labels({"row": 200, "label": "zebra"}))  # an example of an apple
    assert [one["code"] for one in reply["warnings"]] == ["labels_replaced"]


@in_one_mode
@pytest.mark.parametrize(
    ("bad", "code"),
    [
        ({"row": 38, "label": "zebra"}, "row_unknown"),
        ({"row": 1, "label": "zebr"}, "label_unknown"),
        ({"row": 1, "labels": ["zebra"]}, "task_unsupported"),
        ({"row": 1}, "invalid_request"),
        ({"row": 1, "label": "zebra", "skip": True}, "invalid_request"),
    ],
)
def test_one_bad_label_saves_none(api, bad, code):
    project = Project(api, make_pool(30))
    error = error_of(project.try_labels({"row": 0, "label": "apple"}, bad), 422)
    assert (error["code"], error["field"][:9]) == (code, "labels[1]")
    assert project.get()["counts"]["num_labelled"] == 0


@in_one_mode
def test_the_project_warns_of_skipped_random_rows_and_of_labels_that_teach_nothing(api):
    rows = [r | {"text": f"{at} " + r["label"] * 9} for at, r in enumerate(make_pool(600))]
    project = Project(api, rows, examples=rows[:4], random_share=1)
    assert project.get()["estimate"] is None
    for _ in range(4):
        ok(project.try_labels(*({"row": one["row"], "skip": True} for one in project.next())))
    while project.get()["counts"]["num_random"] < 10:
        project.answer(project.next())
    assert [one["code"] for one in project.get()["warnings"]] == ["random_rows_skipped"]
    project.answer([{"row": row} for row in range(200)])
    assert "labels_stopped_helping" in {one["code"] for one in project.get()["warnings"]}


def test_a_ranking_does_not_wait_for_a_training_job(deployment, api):
    project = Project(api)
    with gate.closed(deployment, "fitting") as wait:
        job = api.start_job()
        wait()
        assert project.label(60)["estimate"]
        assert api.job(job)["status"] == "running"
    api.finished(job)


def test_labels_outlive_a_crash_and_rows_that_were_left_come_back(tmp_path, tiny_folder):
    with Deployment(tmp_path, [tiny_folder("llama")], forked=True, label_hold_seconds=0.01) as own:
        project = Project(own.api)
        project.label(60)
        left = project.next(labeller="gone")
        ok(project.try_labels({"row": 200, "label": None}))  # its ranking is still to be made
        own.server.kill()
        own.start()
        found = project.get()
        assert (found["counts"]["num_labelled"], found["counts"]["num_given"]) == (60, 7)
        assert found["is_current"]
        time.sleep(0.01)
        drawn = [one for one in left if one["reason"] == "random"]
        assert rows_of(project.next(len(drawn))) == rows_of(drawn) != set()


def test_rows_come_back_after_their_hold_with_no_new_label(tmp_path, tiny_folder):
    with Deployment(tmp_path, [tiny_folder("llama")], forked=True, label_hold_seconds=3) as own:
        project = Project(own.api, make_pool(30))
        left = rows_of(project.next(5))
        project.answer([{"row": row} for row in set(range(30)) - left])
        assert eventually(lambda: rows_of(project.next())) == left


@in_one_mode
def test_no_random_row_overtakes_one_that_waits_for_its_near_duplicate(api):
    # They differ only past the model's 128 tokens.
    spam = [{"text": "warm kind " * 70 + str(at), "label": "zebra"} for at in range(150)]
    project = Project(api, spam + make_pool(150, ["apple"]))
    for _ in range(8):
        batch = project.next()
        assert sum(row < 150 for row in rows_of(batch)) <= 1
        project.answer(batch)
        assert len(project.listed(reason="random", status="unlabelled")) <= 1
