"""Training probes that tag, through the API."""

import pytest

from tests.support.api import error_of, make_rows
from tests.support.deployments import in_one_mode
from tests.support.tags import SMALL_NETWORK, make_tagged_rows, passages, train_tagger


def test_a_tagger_marks_the_words_of_new_texts(api, tagger):
    rows = make_tagged_rows(30, seed=5)
    found = api.predict(tagger, [row["text"] for row in rows])
    for row, one in zip(rows, found, strict=True):
        assert passages(row["text"], one["tags"]) == passages(row["text"], row["tags"])
        assert one["labels"] == sorted({tag["label"] for tag in row["tags"]})
        assert one["flagged"] == bool(row["tags"])


def test_the_default_job_on_several_data_sets_compares_three_methods(api):
    named = [api.upload(make_tagged_rows(10, seed, length=3)) for seed in (1, 2)]
    job = train_tagger(api, datasets=named, specs=None, layers=None)
    request, result = job["request"], job["result"]
    assert (request["task"], request["overflow"], request["extras"]) == ("tagging", "window", False)
    assert [(probe["method"], probe["layers"]) for probe in result["probes"]] == [
        (f"token_{kind}", [1, 2]) for kind in ("linear", "quadratic", "network")
    ]
    best = next(probe for probe in result["probes"] if probe["id"] == result["best_probe"])
    assert list(best["test"]["by_label"]) == result["labels"] == ["BAD", "GOOD"]
    assert (
        sum(one["test"]["num_rows"] for one in result["by_dataset"].values())
        == best["test"]["num_rows"]
    )
    assert len(result["verdicts"]) == 1


@in_one_mode
@pytest.mark.parametrize(
    ("options", "code", "field"),
    [
        ({"purpose": "monitor"}, "task_unsupported", "purpose"),
        ({"target_fpr": 0.1}, "task_unsupported", "target_fpr"),
        ({"positive_label": "BAD"}, "task_unsupported", "positive_label"),
        ({"recipe": "fixed"}, "task_unsupported", "recipe"),
        ({"extras": True}, "task_unsupported", "extras"),
        ({"controls": ["shuffled_labels"]}, "task_unsupported", "controls"),
        ({"specs": [{"method": "mean"}]}, "task_unsupported", "specs[0]"),
        ({"select_by": "auroc"}, "metric_unknown", "select_by"),
        ({"task": "classification"}, "label_missing", "rows[0].label"),
    ],
)
def test_what_has_no_meaning_for_tags_is_refused_by_name(api, options, code, field):
    error = refusal(api, make_tagged_rows(20), **options)
    assert (error["code"], error["field"]) == (code, field)


@in_one_mode
def test_options_for_tags_are_refused_elsewhere(api):
    assert refusal(api, make_rows(), target_recall=0.9)["field"] == "target_recall"
    assert refusal(api, make_rows(), specs=SMALL_NETWORK)["field"] == "specs[0]"
    assert refusal(api, make_rows(), select_by="exact_f1")["code"] == "metric_unknown"


@in_one_mode
def test_rows_that_cannot_teach_tags_are_refused(api):
    rows = make_tagged_rows(20)
    lacking = refusal(api, [*rows, {"text": "no word of tags"}])
    assert (lacking["code"], lacking["field"]) == ("tags_missing", "rows[20].tags")
    assert refusal(api, [row | {"tags": []} for row in rows])["code"] == "too_few_rows"
    marked = {"text": "menu", "tags": [], "split": "validation"}
    assert refusal(api, [*rows, marked])["code"] == "no_validation_tags"


@in_one_mode
@pytest.mark.parametrize(
    ("edges", "code"),
    [
        ([(0, 5), (4, 8)], "tags_overlap"),
        ([(5, 9), (5, 9)], "tags_overlap"),
        ([(5, 10)], "tag_invalid"),
        ([(3, 3)], "tag_invalid"),
        ([(4, 5)], "tag_invalid"),
    ],
)
def test_tags_must_lie_within_the_text_and_apart(api, edges, code):
    tags = [{"start": start, "end": end, "label": "X"} for start, end in edges]
    error = error_of(
        api.post("/v1/datasets", json={"rows": [{"text": "warm kind", "tags": tags}]}), 422
    )
    assert (error["code"], error["field"]) == (code, "rows[0]")


def refusal(api, rows, **request):
    return error_of(api.post("/v1/jobs/train", json={"dataset": api.upload(rows), **request}), 422)
