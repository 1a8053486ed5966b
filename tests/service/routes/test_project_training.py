"""Training on a project's labels, with each kind of target and with the older options."""

import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support.api import error_of, make_rows, ok
from tests.support.categories import category_rows
from tests.support.deployments import in_one_mode
from tests.support.projects import Project, make_pool, unlabelled

RARE = ("apple",) * 7 + ("zebra",)


def codes(job):
    return {warning["code"] for warning in job["warnings"]}


def best(job):
    return next(p for p in job["result"]["probes"] if p["id"] == job["result"]["best_probe"])


@pytest.fixture(scope="module")
def project(api):
    made = Project(api, make_pool(1000, RARE), target_fpr=0.1, overflow="truncate")
    made.label(160)
    return made


def test_the_threshold_holds_on_traffic_better_than_without_the_weights(api, project):
    fresh = make_pool(800, RARE, seed=1)
    is_negative = np.array([row["label"] == "apple" for row in fresh])

    def on_traffic(job):
        found = api.predict(best(job)["id"], [row["text"] for row in fresh])
        return np.mean([one["flagged"] for one in found], where=is_negative)

    job = project.train()
    rate, threshold = on_traffic(job), best(job)["threshold"]
    assert threshold["fpr_interval"][0] < rate < threshold["fpr_interval"][1]
    assert best(job)["validation"]["metrics"]["fpr"]["interval"] == threshold["fpr_interval"]
    assert "only on rows like its own" in job["result"]["recommendation"]["message"]
    assert codes(job) == set()

    rows = api.all_of(f"/v1/datasets/{job['request']['dataset']}/rows")
    plain_rate = on_traffic(api.train(rows, positive_label="zebra", target_fpr=0.1))
    assert abs(rate - 0.1) < abs(plain_rate - 0.1)
    assert "weighted_scale" in ok(api.get(f"/v1/probes/{best(job)['id']}"))["hyperparameters"]


@in_one_mode
def test_a_jobs_rows_lead_back_to_the_projects(api, project):
    job = project.train()
    rows = ok(api.get(f"/v1/jobs/{job['id']}/results?include=input&limit=160"))["data"]
    assert all(row["text"] == project.rows[row["project_row"]]["text"] for row in rows)
    suspects = [one for one in job["result"]["suspect_rows"] if one["index"] < 160]
    assert suspects
    assert all(one["project_row"] == rows[one["index"]]["project_row"] for one in suspects)


def test_tries_with_one_key_make_one_job_and_one_data_set(api, project):
    def stored():
        return sum(one.get("project") == project.id for one in api.all_of("/v1/datasets"))

    before, once = stored(), {"Idempotency-Key": project.id}
    with ThreadPoolExecutor(3) as threads:
        replies = list(threads.map(project.try_training, [once] * 3))
    (job_id,) = {ok(reply, 202)["id"] for reply in [*replies, project.try_training(once)]}
    assert error_of(project.try_training(once, seed=1), 409)["code"] == "idempotency_key_reused"
    assert error_of(project.try_training(layers=[99]), 422)["field"] == "layers[0]"
    assert error_of(project.try_training(dataset="ds_1"), 422)["field"] == "dataset"
    assert stored() == before + 1
    api.finished(job_id)


@in_one_mode
def test_a_monitor_learns_from_other_data_sets_too(api, project):
    other = api.upload(make_rows(seed=5))
    job = project.train(purpose="monitor", specs=[{"method": "rolling"}], datasets=[other])
    own, theirs = job["result"]["by_dataset"].values()
    assert (own["num_training_rows"], theirs["num_training_rows"]) == (168, 48)
    assert job["result"]["recommendation"]["message"].split(". ")[1].startswith("Cross-validated")
    threshold = best(job)["threshold"]
    assert threshold["expected_fpr"] == pytest.approx(own["validation"]["metrics"]["fpr"]["value"])
    assert (threshold["target_fpr"], job["request"]["overflow"]) == (0.1, "window")


@in_one_mode
def test_whatever_cannot_use_the_weights_says_so(api, project):
    job = project.train(recipe="fixed", target_fpr=None)
    assert "weights_unused" in codes(job)
    revised = api.post(f"/v1/datasets/{job['request']['dataset']}/revise", json={"remove": [0]})
    dataset = ok(revised, 201)["id"]
    again = api.train(dataset=dataset, positive_label="zebra")
    assert best(again)["threshold"]["fpr_interval"]
    for kind, request in {
        "score": {"probes": [best(job)["id"]], "datasets": [dataset]},
        "calibrate": {"probe": best(job)["id"], "dataset": dataset, "target_fpr": 0.1},
        "compare": {"probe": best(again)["id"], "against": best(job)["id"], "datasets": [dataset]},
    }.items():
        made = ok(api.post(f"/v1/jobs/{kind}", json=request), 202)
        assert "chosen_rows" in codes(api.finished(made["id"]))
    request = {"probe": best(job)["id"], "dataset": project.get()["datasets"][0], "target_fpr": 0.1}
    made = ok(api.post("/v1/jobs/calibrate", json=request), 202)
    assert "pool_as_negatives" in codes(api.finished(made["id"]))
    assert "too_few_random_rows" in codes(Project(api, make_pool(30)).train())


@in_one_mode
def test_labels_that_mean_nothing_are_not_recommended(api):
    generator = random.Random(0)
    rows = [row | {"label": generator.choice(["apple", "zebra"])} for row in make_pool(100)]
    project = Project(api, rows, examples=[])
    project.label(60)
    assert project.train()["result"]["recommendation"]["finding"] == "nothing"


@in_one_mode
def test_test_rows_stay_test_rows_and_are_never_offered(api):
    rows = make_pool(60)
    marked = [row | {"split": "test"} for row in make_pool(20, seed=3)]
    pool = api.upload(unlabelled(rows) + marked[:16] + unlabelled(marked[16:]))
    project = Project(api, rows, datasets=[pool])
    while batch := project.next():
        project.answer(batch)
    assert best(project.train())["test"]["num_rows"] == 16


def test_categories(api):
    rows = category_rows(240)
    request = {"labels": ["rude", "warm"], "positive_label": None, "examples": category_rows(6, 9)}
    project = Project(api, rows, **request)
    found = project.label(100)
    assert (found["task"], found["estimate"]) == ("multi_label", None)
    for estimate in found["estimates"].values():
        low, high = estimate["prevalence"]["interval"]
        assert low < 1 / 3 < high < low + 0.4
    (row,) = project.next(1)
    ok(project.try_labels({"row": row["row"], "labels": {"rude": True, "warm": None}}))
    thresholds = best(project.train())["thresholds"]
    assert thresholds["rude"]["fpr_interval"] != thresholds["warm"]["fpr_interval"]


@in_one_mode
def test_a_category_that_random_rows_leave_unknown_has_no_estimate(api):
    rows = category_rows(200)
    pool = api.upload(rows[:30] + unlabelled(rows[30:]))
    answers = [{"labels": {"warm": "warm" in row["labels"]}} for row in rows]
    request = {"labels": ["rude", "warm", "odd"], "positive_label": None, "examples": []}
    project = Project(api, answers, datasets=[pool], **request)
    found = project.label(60)
    assert (list(found["estimates"]), codes(found)) == (["warm"], {"unknown_answers"})
    assert {"unknown_answers", "labels_unseen"} <= codes(project.train())


@in_one_mode
def test_other_rows_do_not_hide_what_the_pool_lacks(api, project):
    plenty = api.upload(make_rows(700, seed=6))
    assert "too_few_negatives" in codes(project.train(datasets=[plenty], target_fpr=0.01))
    marked = [row | {"split": "validation"} for row in make_rows(40, ["apple"], seed=7)]
    job = project.train(datasets=[api.upload(marked)])
    assert ("weights_unused" in codes(job), best(job)["threshold"]["num_negatives"]) == (True, 40)
    assert "chosen_rows" in codes(api.train(test_dataset=job["request"]["datasets"][0]))
    one_group = Project(api, [row | {"group": "all"} for row in make_pool(30)])
    assert codes(one_group.get()) == {"few_groups"}


@in_one_mode
def test_many_classes_with_nothing_to_start_from(api):
    labels = ["apple", "mango", "zebra"]
    project = Project(api, make_pool(240, labels), labels=labels, positive_label=None, examples=[])
    first = project.next()
    assert {one["reason"] for one in first} == {"random"}
    project.answer(first)
    assert "uncertain" in {one["reason"] for one in project.next(5)}
    assert list(project.label(60)["estimates"]) == labels
    assert best(project.train())["validation"]["metrics"]["accuracy"]["value"] > 0.6
