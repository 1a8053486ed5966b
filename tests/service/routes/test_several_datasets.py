"""Training on several data sets, together with the features that read a job's rows."""

import csv
import io
import re

import pytest
from sklearn.metrics import roc_auc_score

from tests.support.api import SLOW_SEED, error_of, make_rows, ok
from tests.support.categories import category_rows
from tests.support.deployments import in_one_mode
from tests.support.needles import monitor_rows

HELD_OUT = ["held_out_dataset"]


def train(api, *rows_by_dataset, **request):
    return api.train(dataset=None, datasets=list(map(api.upload, rows_by_dataset)), **request)


def warned(job):
    return {found["code"]: found["message"] for found in job["warnings"]}


def value(evaluation, metric):
    return evaluation["metrics"][metric]["value"]


@pytest.fixture(scope="module")
def job(api):
    """The second has its labels the other way round, and the third has one class."""
    other = {"zebra": "apple", "apple": "zebra"}
    swapped = [row | {"label": other[row["label"]]} for row in make_rows(20, seed=2)]
    datasets = make_rows(120, seed=1), swapped, make_rows(15, labels=["apple"], seed=3)
    return train(
        api, *datasets, controls=HELD_OUT, positive_label="zebra", target_fpr=0.2, layers=[0]
    )


def test_each_data_sets_figures_are_those_of_its_rows(api, job):
    result, ids = job["result"], job["request"]["datasets"]
    query = {"include": "input", "limit": 1000}
    rows = ok(api.get(f"/v1/jobs/{job['id']}/results", params=query))["data"]
    assert list(result["by_dataset"]) == ids
    for seed, dataset in enumerate(ids, 1):
        for split in ("validation", "test"):
            own = [row for row in rows if (row["dataset"], row["split"]) == (dataset, split)]
            assert all(row["text"].startswith(f"{seed} {row['position']} ") for row in own)
            found = [row["predictions"][result["best_probe"]] for row in own]
            is_zebra = [row["label"] == "zebra" for row in own]
            flags = [
                one["flagged"] for one, is_one in zip(found, is_zebra, strict=True) if not is_one
            ]
            figures = result["by_dataset"][dataset][split]
            assert figures["num_rows"] == len(own)
            assert value(figures, "fpr") == pytest.approx(sum(flags) / len(flags))
            if any(is_zebra):
                auroc = roc_auc_score(is_zebra, [one["probabilities"]["zebra"] for one in found])
                assert value(figures, "auroc") == pytest.approx(auroc)
    assert ids[2] in warned(job)["one_class_dataset"]
    written = api.get(f"/v1/jobs/{job['id']}/results", params={"include": "input", "format": "csv"})
    assert {line["dataset"] for line in csv.DictReader(io.StringIO(written.text))} == set(ids)


def test_the_control_shows_a_data_set_that_the_others_do_not_predict(api, job):
    result, (_, swapped, one_class) = job["result"], job["request"]["datasets"]
    held_out = {one["dataset"]: one["test"] for one in result["controls"]}
    assert [test["num_rows"] for test in held_out.values()] == [120, 20, 15]
    assert value(held_out[swapped], "auroc") < 0.2
    assert {"fpr", "auroc", "recall"} & set(held_out[one_class]["metrics"]) == {"fpr"}
    assert result["recommendation"]["tested_on"] == "held_out_datasets"
    worst = min(value(test, "auroc") for test in list(held_out.values())[:2])
    assert f"at worst AUROC {worst:.3f} on ds_" in result["recommendation"]["message"]
    written = api.get(f"/v1/jobs/{job['id']}/table", params={"format": "csv"}).text
    lines = [one for one in csv.DictReader(io.StringIO(written)) if one["dataset"] == swapped]
    assert [(one["control"], one["rows"]) for one in lines] == [("", "4"), (HELD_OUT[0], "20")]


@in_one_mode
def test_the_recommendation_says_how_far_the_tests_went(api):
    own = api.train(layers=[0])["result"]
    assert own["by_dataset"] == {}
    assert own["recommendation"]["tested_on"] == "own_rows"
    assert "tested only on rows like those" in own["recommendation"]["message"]

    test = api.upload(make_rows(20, seed=3))
    job = train(api, make_rows(20), make_rows(20, seed=1), test_dataset=test, layers=[0])
    assert job["result"]["recommendation"]["tested_on"] == "test_dataset"
    sizes = [
        (one["num_training_rows"], bool(one["test"]))
        for one in job["result"]["by_dataset"].values()
    ]
    assert sizes == [(20, False), (20, False), (0, True)]
    rows = ok(api.get(f"/v1/jobs/{job['id']}/results?include=input&split=test"))["data"]
    assert {row["dataset"] for row in rows} == {test}


@in_one_mode
def test_a_monitors_control_is_the_job_without_that_data_set(api):
    """The labels are swapped in the second, so a haystack of its rows would show."""
    other = {"bad": "fine", "fine": "bad"}
    swapped = [row | {"label": other[row["label"]]} for row in monitor_rows(90, seed=1)]
    request = {"purpose": "monitor", "positive_label": "bad", "layers": [0], "max_tokens": 64}
    request["specs"] = [{"method": "rolling", "window": 4}]
    job = train(api, monitor_rows(30), swapped, controls=HELD_OUT, **request)
    for control in job["result"]["controls"]:
        assert value(control["test"], "auroc") < 0.2
        assert {"recall", "fpr"} <= set(control["test"]["metrics"])
    assert len(job["result"]["controls"]) == 2


def numbered(seed):
    return [row | {"label": at % 2 + at / 100} for at, row in enumerate(make_rows(30, seed=seed))]


@in_one_mode
@pytest.mark.parametrize(
    ("rows", "task", "metric"),
    [
        (numbered, "regression", "r2"),
        (lambda seed: category_rows(48, seed), "multi_label", "auroc"),
    ],
)
def test_other_tasks_and_other_controls(api, rows, task, metric):
    controls = ["shuffled_labels", "learning_curve", *HELD_OUT]
    result = train(api, rows(1), rows(2), task=task, controls=controls, layers=[0])["result"]
    assert {one["name"] for one in result["controls"]} == set(controls)
    tests = [one["test"] for one in result["controls"] if "dataset" in one]
    tests += [one["test"] for one in result["by_dataset"].values()]
    assert [value(test, metric) > 0.5 for test in tests] == [True] * 4


@in_one_mode
def test_a_card_leads_back_to_all_its_data_sets(api):
    datasets = [api.upload(make_rows(50, seed=seed)) for seed in (1, 2)]
    request = {"dataset": None, "datasets": datasets, "layers": [0], "alias": "several"}
    request |= {"positive_label": "zebra", "target_fpr": 0.1}
    api.train(**request)
    again = api.train(**request, promote="if_not_worse")["result"]
    assert "not worse on 20 test rows" in again["promotion"]["reason"]
    assert "favours" not in again["promotion"]["reason"]

    options = {"alias": "several", "promote": "if_not_worse", "target_fpr": 0.1}
    calibration = api.calibrate("several", make_rows(50, seed=2), **options)
    assert "of 10 test rows" in calibration["result"]["promotion"]["reason"]
    assert warned(calibration)["training_overlap"].startswith("50 rows")

    exported = api.get(f"/v1/probes/{again['best_probe']}/export").content
    card = ok(api.post("/v1/probes/import", files={"file": ("probe", exported)}), 201)
    assert (card["dataset"], card["datasets"]) == (datasets[0], datasets)
    ok(api.delete(f"/v1/datasets/{datasets[1]}"), 204)
    assert "overlap_unchecked" in warned(api.finished(api.start_bulk(["several"], make_rows(4))))


@in_one_mode
def test_bad_requests_name_the_data_set_and_the_row(api):
    good, tiny, small = map(api.upload, (make_rows(), make_rows(3), make_rows(3, seed=1)))
    unlabelled = api.upload([*make_rows(2), {"text": "no label"}])
    for request, status, code, field in [
        ({}, 422, "field_missing", "dataset"),
        ({"dataset": good, "datasets": [tiny]}, 422, "invalid_request", "dataset"),
        ({"datasets": []}, 422, "invalid_request", "datasets"),
        ({"datasets": [good] * 33}, 422, "invalid_request", "datasets"),
        ({"datasets": [good, tiny, good]}, 422, "same_dataset", "datasets[2]"),
        ({"datasets": [good, tiny], "test_dataset": tiny}, 422, "same_dataset", "test_dataset"),
        ({"datasets": [good, "ds_0"]}, 404, "dataset_not_found", "datasets[1]"),
        ({"datasets": [good, unlabelled]}, 422, "label_missing", "datasets[1].rows[2].label"),
        ({"datasets": [tiny, small]}, 422, "too_few_rows", "datasets"),
        ({"dataset": good, "controls": HELD_OUT}, 422, "controls_unsupported", "controls"),
    ]:
        error = error_of(api.post("/v1/jobs/train", json=request), status)
        assert (error["code"], error["field"]) == (code, field)


@in_one_mode
def test_a_waiting_job_holds_every_data_set_and_its_key(api):
    first, second = api.upload(make_rows()), api.upload(make_rows(seed=1))
    slow = {
        "specs": [{"method": "attention"}],
        "recipe": "fixed",
        "seed": SLOW_SEED,
        "num_seeds": 100,
    }

    def submit(*datasets):
        body = {"datasets": datasets, **slow}
        return api.post("/v1/jobs/train", json=body, headers={"Idempotency-Key": "several"})

    job = ok(submit(first, second), 202)["id"]
    try:
        assert error_of(api.delete(f"/v1/datasets/{second}"), 409)["code"] == "dataset_in_use"
        assert ok(submit(first, second), 202)["id"] == job
        assert error_of(submit(second, first), 409)["code"] == "idempotency_key_reused"
    finally:
        ok(api.post(f"/v1/jobs/{job}/cancel"))


def test_the_command_line_takes_several_files(guarded):
    for seed, name in enumerate(("one.csv", "two.csv")):
        lines = [f"{row['text']},{row['label']}" for row in make_rows(30, seed=seed)]
        (guarded.folder / name).write_text("\n".join(["text,label", *lines]))
    flags = "--method", "mean", "--layer", "0", "--control", *HELD_OUT
    printed = guarded.run("train", "one.csv", "two.csv", *flags, api_key="full-key").stdout
    assert re.search(r"two.csv +test +6 .*\n *two.csv +held out +30 ", printed), printed
    job = re.search(r"job_\w+", printed)[0]
    refused = guarded.run("revise", job, "--remove", "1", api_key="full-key")
    assert "name the one to revise" in refused.stderr
