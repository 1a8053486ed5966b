"""Making a project, reading its rows, and deleting it."""

import csv
import io
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import gate
from tests.support.api import error_of, make_rows, ok
from tests.support.deployments import in_one_mode
from tests.support.projects import Project, make_pool, try_project, unlabelled

FEW = make_pool(30)


@in_one_mode
@pytest.mark.parametrize(
    ("change", "code", "field"),
    [
        ({"labels": None}, "labels_required", "labels"),
        ({"labels": ["zebra"]}, "one_class", "labels"),
        ({"labels": ["zebra", "apple", "zebra"]}, "invalid_request", "labels"),
        ({"positive_label": "pear"}, "label_unknown", "positive_label"),
        ({"positive_label": None, "target_fpr": 0.1}, "positive_label_required", "positive_label"),
        ({"task": "regression"}, "invalid_request", "task"),
        ({"task": "multi_label"}, "task_unsupported", "positive_label"),
        ({"examples": [{"text": "a", "label": "Zebra"}]}, "label_unknown", "examples[0].label"),
        ({"examples": [{"text": "a"}]}, "label_missing", "examples[0].label"),
        ({"roles": ["user"]}, "roles_unused", "roles"),
        ({"model": "none"}, "model_unknown", "model"),
    ],
)
def test_a_project_that_cannot_work_is_refused_and_leaves_nothing(api, change, code, field):
    request = {"datasets": [api.upload(unlabelled(FEW))]} | change
    latest = ok(api.get("/v1/datasets", params={"limit": 2}))["data"][0]
    error = error_of(try_project(api, FEW, **request), 422)
    assert (error["code"], error["field"]) == (code, field)
    assert ok(api.get("/v1/datasets", params={"limit": 2}))["data"][0] == latest


@in_one_mode
def test_given_rows_must_fit_and_some_row_must_lack_a_label(api):
    def refusal(rows):
        error = error_of(try_project(api, FEW, datasets=[api.upload(rows)]), 422)
        return error["code"], error["field"]

    assert refusal(FEW) == ("no_unlabelled_rows", "datasets")
    odd = [{"text": "a"}, {"text": "b", "label": "pear"}]
    assert refusal(odd) == ("label_unknown", "datasets[0].rows[1].label")


def test_a_probe_gives_the_labels_the_first_ranking_and_its_own_estimate(api):
    probe = api.train_probe(positive_label="zebra", target_fpr=0.1, max_tokens=40)
    project = Project(
        api, make_pool(120), probe=probe, labels=None, positive_label=None, examples=[]
    )
    started = project.get()
    assert (started["labels"], started["max_tokens"]) == (["apple", "zebra"], 40)
    predictions = api.predict(probe, [row["text"] for row in project.rows])
    chances = [one["probabilities"]["zebra"] for one in predictions]
    batch = project.next()
    likely = [one["row"] for one in batch if one["reason"] == "likely_positive"]
    assert min(chances[row] for row in likely) > sorted(chances)[80]

    # With every row labelled, nothing is left to estimate.
    project.answer([{"row": row} for row in range(120)])
    found = project.get()
    flags = [
        p["flagged"]
        for p, row in zip(predictions, project.rows, strict=True)
        if row["label"] == "apple"
    ]
    assert found["probe_estimate"]["fpr"]["value"] == pytest.approx(sum(flags) / len(flags))
    assert found["estimate"]["prevalence"]["value"] == 0.25
    assert [one["code"] for one in found["warnings"]] == ["pool_exhausted"]
    assert project.next() == []


@in_one_mode
def test_a_probe_with_other_labels_needs_a_positive_one(api):
    rows = make_rows(labels=("zebra", "mango"))
    request = {"labels": ["no", "yes"], "positive_label": "yes", "examples": []}
    error = error_of(try_project(api, FEW, probe=api.train_probe(rows), **request), 422)
    assert error["code"] == "labels_differ"
    project = Project(api, FEW, probe=api.train_probe(rows, positive_label="zebra"), **request)
    assert "likely_positive" in {one["reason"] for one in project.next()}
    assert [one["code"] for one in project.get()["warnings"]] == ["labels_differ"]
    several = {"task": "multi_label", "positive_label": None, "examples": []}
    assert Project(api, FEW, probe=project.get()["probe"], **several).next()


def test_conversations_are_read_and_rows_that_cannot_be_are_named(api):
    def chat(text, role):
        return [{"role": role, "content": text}]

    rows = [{"messages": chat(row["text"], "user"), "label": row["label"]} for row in FEW]
    rows[7]["messages"] = chat("only the system speaks", "system")
    rows[9]["messages"] = chat("warm " * 100, "user")
    project = Project(api, rows, roles=["user"], max_tokens=64)
    warnings = {one["code"]: one["message"] for one in project.get()["warnings"]}
    assert "row 7" in warnings["row_errors"]
    assert warnings["truncated"].startswith("1 of 38")
    offered = {}
    while batch := project.next():
        offered |= {one["row"]: one["messages"] for one in batch}
    assert offered == {at: row["messages"] for at, row in enumerate(rows) if at != 7}
    project.answer([{"row": row} for row in range(30)])
    assert "labels_unread" in {one["code"] for one in project.train()["warnings"]}


@in_one_mode
def test_rows_are_paged_filtered_and_downloaded_as_text(api):
    rows = [{"text": "=1+1", "id": "first", "label": "apple"}, *FEW]
    project = Project(api, rows)
    ok(project.try_labels({"row": 0, "label": "zebra"}, {"row": 5, "skip": True}, labeller="ana"))
    listed = api.all_of(f"{project.path}/rows", limit=7)
    assert [one["text"] for one in listed[:31]] == [row["text"] for row in rows]

    def numbers(**query):
        return [one["row"] for one in project.listed(**query)]

    assert numbers(label="zebra") == [0, 34, 38]
    assert numbers(status="skipped") == [5]
    assert numbers(reason="given") == list(range(31, 39))
    assert numbers(status="unlabelled", after=3, limit=3) == [4, 6, 7]
    assert error_of(api.get(f"{project.path}/rows?label=pear"), 422)["code"] == "label_unknown"
    lines = api.get(f"{project.path}/rows?format=jsonl").text.splitlines()
    assert list(map(json.loads, lines)) == listed
    sheet = list(csv.DictReader(io.StringIO(api.get(f"{project.path}/rows?format=csv").text)))
    assert len(sheet) == 39
    assert [sheet[0][name] for name in ("text", "label", "labeller")] == ["'=1+1", "zebra", "ana"]
    download = api.get(f"{project.path}/rows?format=jsonl&status=labelled").content
    again = ok(api.upload_file(download, "labels.jsonl"), 201)
    assert again["labels"]["counts"] == {"apple": 6, "zebra": 3}


def test_a_project_keeps_its_data_sets_and_outlives_its_job(api):
    project = Project(api, FEW)
    found = project.get()
    pool, examples = (f"/v1/datasets/{one}" for one in found["datasets"])
    assert project.id in error_of(api.delete(pool), 409)["message"]
    assert len(api.all_of(f"/v1/jobs/{found['job']}/results")) == 38
    ok(api.delete(f"/v1/jobs/{found['job']}"), 204)
    assert project.get() == found == api.all_of("/v1/projects")[0]
    ok(api.delete(project.path), 204)
    assert error_of(api.get(f"{project.path}/next"), 404)["code"] == "project_not_found"
    error_of(api.get(examples), 404)
    ok(api.delete(pool), 204)


@in_one_mode
def test_a_project_says_that_it_is_being_read_or_never_was(deployment, api):
    with gate.closed(deployment, "tokenizing") as wait:
        ahead = api.start_job()
        wait()
        made = ok(try_project(api, FEW), 201)
        path = f"/v1/projects/{made['id']}"
        assert (made["status"], made["progress"]) == ("reading", {"done": 0, "total": 38})
        assert error_of(api.get(f"{path}/next"), 409)["code"] == "project_not_ready"
        ok(api.post(f"/v1/jobs/{made['job']}/cancel"))
        assert ok(api.get(path, params={"wait": 100}))["status"] == "failed"
        assert error_of(api.post(f"{path}/train", json={}), 409)["code"] == "project_failed"
    api.finished(ahead)


def test_tries_with_one_key_make_one_project(api):
    body = {"name": "önce", "labels": ["apple", "zebra"], "examples": FEW[:4]}
    body["datasets"] = [api.upload(unlabelled(FEW))]
    before = len(api.all_of("/v1/datasets"))

    def create(change):
        return api.post("/v1/projects", json=body | change, headers={"Idempotency-Key": "once"})

    with ThreadPoolExecutor(3) as threads:
        (made,) = {ok(reply, 201)["id"] for reply in threads.map(create, [{}] * 4)}
    assert [one["id"] for one in ok(api.get("/v1/projects?name=önce"))["data"]] == [made]
    assert len(api.all_of("/v1/datasets")) == before + 1
    assert error_of(create({"seed": 1}), 409)["code"] == "idempotency_key_reused"
