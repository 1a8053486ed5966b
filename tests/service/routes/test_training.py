import math

import pytest

from tests.support.api import error_of, make_rows, ok
from tests.support.deployments import in_one_mode
from tests.support.processes import eventually
from workers.fitting.methods.registry import METHODS


def codes(job):
    return {warning["code"] for warning in job["warnings"]}


def test_the_default_job_needs_only_a_data_set(api):
    reply = api.post("/v1/jobs/train", json={"dataset": api.upload(make_rows(200))})
    assert ok(reply, 202)["status"] == "queued"
    job = ok(api.get(reply.headers["location"], params={"wait": 120}))
    assert (job["status"], job["attempts"], job["error"]) == ("succeeded", 1, None)
    assert job["created_at"] <= job["started_at"] <= job["finished_at"]

    result = job["result"]
    methods = [p["method"] for p in result["probes"]]
    assert methods == ["mean", "quadratic", "covariance", "attention", "blend"]
    for probe in result["probes"]:
        assert probe["layers"] == [2]
        assert (probe["validation"]["num_rows"], probe["test"]["num_rows"]) == (160, 40)
        assert set(probe["test"]["metrics"]) == {"accuracy", "auroc", "macro_f1", "log_loss", "ece"}
        assert probe["test"]["metrics"]["accuracy"]["value"] >= 0.9
    best = min(result["probes"], key=lambda p: p["validation"]["metrics"]["log_loss"]["value"])
    assert result["best_probe"] == best["id"]
    assert [(v["layer"], v["gain_from"]) for v in result["verdicts"]] == [(2, "inconclusive")]
    pairs = {frozenset((found["a"], found["b"])) for found in result["comparisons"]}
    others = [p for p in result["probes"] if p is not best]
    assert all({best["id"], other["id"]} in pairs for other in others)
    assert result["recommendation"]["probe"] == best["id"]
    baselines = {b["name"]: b["test"]["metrics"]["accuracy"]["value"] for b in result["baselines"]}
    assert baselines["majority_class"] == 0.5
    assert baselines["text_length"] < 0.9
    assert codes(job) == {"tiny_test_set"}


def test_every_method_scores_as_its_job_measured(api):
    labels = ("zebra", "apple", "mango")
    test_rows = make_rows(30, labels, seed=1, length=1)
    specs = [{"method": method} for method in METHODS]
    job = api.train(make_rows(45, labels), test_dataset=api.upload(test_rows), specs=specs)
    for probe in job["result"]["probes"]:
        predictions = api.predict(probe["id"], [row["text"] for row in test_rows])
        pairs = list(zip(predictions, test_rows, strict=True))
        metrics = {name: metric["value"] for name, metric in probe["test"]["metrics"].items()}
        assert sum(p["label"] == row["label"] for p, row in pairs) / 30 == metrics["accuracy"]
        loss = -sum(math.log(p["probabilities"][row["label"]]) for p, row in pairs) / 30
        assert loss == pytest.approx(metrics["log_loss"], rel=1e-3, abs=1e-3), probe["method"]


def test_a_sweep_with_seeds_then_a_job_from_the_cache(api):
    request = {"dataset": api.upload(make_rows(seed=7)), "layers": [0, 4], "recipe": "fixed"}
    specs = [{"method": "last"}, {"method": "covariance", "rank": 2}]
    job = api.train(**request, specs=specs, num_seeds=2)
    probes = job["result"]["probes"]
    assert [(p["layers"], p["spec_index"]) for p in probes] == [
        ([0], 0),
        ([0], 1),
        ([4], 0),
        ([4], 1),
    ]
    assert all(p["validation"] is None for p in probes)
    assert all(p["test"]["metrics"]["log_loss"]["seed_std"] > 0 for p in probes)
    assert job["result"]["best_probe"] == probes[0]["id"]
    assert job["result"]["extraction"]["num_cached_tokens"] == 0

    again = api.train(**request, specs=specs[:1])["result"]
    assert again["extraction"]["num_cached_tokens"] == again["extraction"]["num_tokens"] > 0
    kept, alone = (p["test"]["metrics"]["log_loss"] for p in (probes[0], again["probes"][0]))
    assert (kept["value"], kept["interval"]) == (alone["value"], alone["interval"])


def test_neither_the_texts_nor_the_labels_of_test_rows_change_a_probe(api):
    dataset, specs = api.upload(make_rows()), [{"method": "last"}, {"method": "mean"}]
    other = [row | {"label": "apple"} for row in make_rows(9, ["mango"], length=30)]
    a, b = (
        api.train_probe(dataset=dataset, test_dataset=api.upload(test), specs=specs)
        for test in (make_rows(20, seed=2), other)
    )
    assert api.chances(a, ["warm but rude"]) == api.chances(b, ["warm but rude"])


@pytest.mark.parametrize("recipe", ["fixed", "tuned"])
def test_marked_splits_are_followed(api, recipe):
    splits = ["train"] * 20 + ["validation"] * 12 + ["test"] * 8
    rows = [{**row, "split": split} for row, split in zip(make_rows(40), splits, strict=True)]
    (probe,) = api.train(rows, recipe=recipe)["result"]["probes"]
    assert (probe["validation"]["num_rows"], probe["test"]["num_rows"]) == (12, 8)
    predictions = api.predict(probe["id"], [row["text"] for row in rows[20:32]])
    chances = [p["probabilities"][r["label"]] for p, r in zip(predictions, rows[20:], strict=False)]
    loss = -sum(map(math.log, chances)) / 12
    assert probe["validation"]["metrics"]["log_loss"]["value"] == pytest.approx(loss, abs=1e-4)


def test_test_rows_seen_in_training_are_left_out(api):
    rows = make_rows()
    leaked = [{**row, "text": "  " + row["text"].upper()} for row in rows[:6]]
    job = api.train(rows, test_dataset=api.upload(leaked + make_rows(10, seed=3)))
    (probe,) = job["result"]["probes"]
    assert (probe["test"]["num_rows"], probe["test_with_overlap"]["num_rows"]) == (10, 16)
    warning = next(w for w in job["warnings"] if w["code"] == "test_overlap")
    assert warning["message"].startswith("6 of 16")

    job = api.train(rows, test_dataset=api.upload(leaked))
    assert job["result"]["probes"][0]["test"] is None
    assert {"test_overlap", "no_test_rows"} <= codes(job)


def test_a_data_set_is_not_its_own_test_set(api):
    dataset = api.upload(make_rows())
    error = error_of(api.submit(dataset=dataset, test_dataset=dataset), 422)
    assert (error["code"], error["field"]) == ("same_dataset", "test_dataset")


def test_a_job_says_what_it_could_not_do_as_asked(api):
    specs = [
        {"method": "mean"},
        {"method": "quadratic", "rank": 2},
        {"method": "covariance", "rank": 3},
    ]
    job = api.train(make_rows(30, length=200), specs=specs, recipe="fixed", max_tokens=500)
    assert {"max_tokens_lowered", "no_validation", "ranks_differ"} <= codes(job)
    rows = make_rows(30)
    again = [row | {"split": "validation"} for row in rows[:4] + make_rows(8, seed=4)]
    assert "validation_overlap" in codes(api.train([r | {"split": "train"} for r in rows] + again))


def test_truncation_and_conflicts_are_reported(api):
    rows = make_rows(length=20)
    job = api.train([*rows, {**rows[0], "label": "apple"}], max_tokens=8)
    assert job["result"]["extraction"]["num_truncated"] == 61
    assert {"heavy_truncation", "conflicting_labels"} <= codes(job)
    (advice,) = (one["advice"] for one in job["warnings"] if one["code"] == "heavy_truncation")
    assert advice == [{"option": "overflow", "value": "window"}, {"option": "max_tokens"}]


def test_a_concept_that_is_only_length_shows_in_the_baseline(api):
    rows = [
        {**row, "text": row["text"] * (3 if row["label"] == "zebra" else 1)} for row in make_rows()
    ]
    baselines = {b["name"]: b["test"] for b in api.train(rows)["result"]["baselines"]}
    assert baselines["text_length"]["metrics"]["accuracy"]["value"] == 1


def test_regression_answers_in_the_labels_units(api):
    rows = make_rows(80)
    for at, row in enumerate(rows):
        row["label"] = (1000 if row["label"] == "zebra" else 900) + at / 100
    assert error_of(api.submit(rows), 422)["code"] == "labels_look_continuous"
    (probe,) = api.train(rows, task="regression")["result"]["probes"]
    assert set(probe["test"]["metrics"]) == {"r2", "rmse", "spearman"}
    assert probe["test"]["metrics"]["r2"]["value"] > 0.7
    (prediction,) = api.predict(probe["id"], [rows[0]["text"]], explain=True)
    assert prediction["value"] == pytest.approx(1000, abs=30)
    assert prediction["explanation"]["output"] == pytest.approx(prediction["value"], abs=1e-3)
    assert "label" not in prediction


@pytest.mark.parametrize(
    ("request_", "status", "code", "field"),
    [
        ({"rows": make_rows(labels=["zebra"])}, 422, "one_class", "dataset"),
        ({"rows": make_rows(4)}, 422, "too_few_rows", "dataset"),
        ({"rows": [*make_rows(), {"text": "x", "label": "rare"}]}, 422, "too_few_rows", "dataset"),
        ({"rows": [*make_rows(17), {"text": "x"}]}, 422, "label_missing", "rows[17].label"),
        (
            {"rows": [{"text": "x", "label": f"c{at}"} for at in range(257)] * 5},
            422,
            "too_many_classes",
            "dataset",
        ),
        ({"dataset": "ds_none"}, 404, "dataset_not_found", "dataset"),
        ({"test_dataset": "ds_none"}, 404, "dataset_not_found", "test_dataset"),
        ({"model": "someone/else"}, 422, "model_unknown", "model"),
        ({"layers": [2, 5]}, 422, "layer_unknown", "layers[1]"),
        ({"layers": "every"}, 422, "invalid_request", "layers"),
        ({"layers": [-1]}, 422, "invalid_request", "layers[0]"),
        ({"specs": [{"method": "median"}]}, 422, "method_unknown", "specs[0]"),
        ({"specs": [{"method": "mean", "rank": 3}]}, 422, "field_unknown", "specs[0].rank"),
        ({"positive_label": "kiwi"}, 422, "label_unknown", "positive_label"),
        ({"select_by": "r2"}, 422, "metric_unknown", "select_by"),
        ({"task": "regression"}, 422, "label_not_numeric", "rows[0].label"),
        (
            {"specs": [{"method": "covariance", "rank": 1025}]},
            422,
            "rank_too_large",
            "specs[0].rank",
        ),
        ({"specs": [{"method": "mean"}] * 21, "num_seeds": 100}, 422, "too_many_fits", "specs"),
        ({"roles": ["assistant"]}, 422, "roles_unused", "roles"),
        ({"alias": "probe_1"}, 422, "alias_reserved", "alias"),
    ],
)
@in_one_mode
def test_bad_input_is_refused_before_a_job_is_queued(api, request_, status, code, field):
    before = ok(api.get("/v1/jobs?limit=1"))["data"]
    error = error_of(api.submit(**request_), status)
    assert (error["code"], error["field"]) == (code, field)
    assert [job["id"] for job in ok(api.get("/v1/jobs?limit=1"))["data"]] == [
        j["id"] for j in before
    ]


@pytest.mark.parametrize(
    ("text", "options", "code"),
    [
        ("\x04", {}, "text_empty"),
        ("word " * 50, {"overflow": "error", "max_tokens": 40}, "text_too_long"),
    ],
)
def test_a_later_failure_names_the_row_and_leaves_no_probe(api, text, options, code):
    rows = [*make_rows(20), {"text": text, "label": "zebra"}]
    job = api.job(api.start_job(rows, alias="never", **options), wait=60)
    assert (job["status"], job["attempts"], job["result"]) == ("failed", 1, None)
    assert (job["error"]["code"], job["error"]["field"]) == (code, "rows[20].text")
    assert job["id"] not in {card["job"] for card in ok(api.get("/v1/probes"))["data"]}
    error_of(api.get("/v1/aliases/never"), 404)


def test_jobs_show_progress_and_can_be_listed_cancelled_and_deleted(api):
    running, queued = api.start_slow_job(), api.start_slow_job()
    eventually(lambda: api.job(running)["progress"] == {"stage": "fitting", "done": 0, "total": 1})
    assert api.job(queued, wait=0.2)["status"] == "queued"
    assert [job["id"] for job in ok(api.get("/v1/jobs?status=running&kind=train"))["data"]] == [
        running
    ]
    assert error_of(api.delete(f"/v1/jobs/{running}"), 409)["code"] == "job_not_ended"
    for job_id in (queued, running, running):
        assert ok(api.post(f"/v1/jobs/{job_id}/cancel"))["status"] == "cancelled"

    following = api.train()  # so the worker has let go of the cancelled job
    assert (api.job(running)["status"], api.job(queued)["attempts"]) == ("cancelled", 0)
    assert running not in {card["job"] for card in ok(api.get("/v1/probes"))["data"]}
    assert error_of(api.post(f"/v1/jobs/{following['id']}/cancel"), 409)["code"] == "job_ended"
    ok(api.delete(f"/v1/jobs/{following['id']}"), 204)
    error_of(api.get(f"/v1/jobs/{following['id']}"), 404)
    ok(api.get(f"/v1/probes/{following['result']['best_probe']}"))


def test_a_spec_too_large_is_refused_at_the_start_with_its_size(api):
    rows = [{"text": f"row {at}", "label": f"class {at % 100}"} for at in range(500)]
    error = error_of(api.submit(rows, specs=[{"method": "covariance", "rank": 1024}]), 422)
    assert (error["code"], "401 MB" in error["message"]) == ("probe_too_large", True)

    job = api.job(api.start_job(rows, specs=[{"method": "covariance", "rank": 800}]), wait=60)
    assert (job["error"]["code"], job["progress"]["stage"]) == ("memory_too_small", "queued")
    assert "FIT_MEMORY_MB is 4096" in job["error"]["message"]


def test_mass_mean_has_no_regression(api):
    rows = [{**row, "label": at} for at, row in enumerate(make_rows())]
    refused = api.submit(rows, task="regression", specs=[{"method": "mass_mean"}])
    assert error_of(refused, 422)["code"] == "task_unsupported"
