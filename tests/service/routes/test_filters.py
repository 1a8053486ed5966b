"""A job's rows agree with its figures, whichever way they are asked for."""

import csv
import io
import json

import pytest

from probeserve import Client
from service.exports.spreadsheets import write_csv
from tests.support.api import error_of, make_rows, ok
from tests.support.deployments import in_one_mode
from tests.support.results import leaky_job, sparse_job


def get(api, job, **query):
    return api.get(f"/v1/jobs/{job['id']}/results", params=query)


def as_csv(api, job, **query):
    return list(csv.DictReader(io.StringIO(get(api, job, format="csv", **query).text)))


def score(api, probe, *rows_by_dataset):
    return api.finished(api.start_bulk([probe], *rows_by_dataset))


@in_one_mode
def test_rows_that_repeat_training_rows_are_marked_and_are_not_test_rows(api):
    job = leaky_job(api)
    (probe,) = job["result"]["probes"]
    table = as_csv(api, job, include="input")
    for figures, splits in (("test", ["test"]), ("test_with_overlap", ["test", "test_overlap"])):
        hits = [r["label"] == r[f"{probe['id']}:label"] for r in table if r["split"] in splits]
        assert len(hits) == probe[figures]["num_rows"]
        accuracy = probe[figures]["metrics"]["accuracy"]["value"]
        assert sum(hits) / len(hits) == pytest.approx(accuracy)

    def indices(**query):
        return [row["index"] for row in ok(get(api, job, **query))["data"]]

    assert indices(split="test") == list(range(40, 70))
    assert indices(split="test_overlap") == list(range(70, 100))
    labels = job["result"]["labels"]
    for actual, predicted, count in probe["plots"]["confusion"]:
        cell = indices(split="test", label=labels[actual], predicted=labels[predicted])
        assert len(cell) == count
    assert 99 in indices(wrong=True)
    assert max(row["index"] for row in job["result"]["suspect_rows"]) < 70


@in_one_mode
@pytest.mark.parametrize(("recipe", "num_apart"), [("tuned", 9), ("fixed", 0)])
def test_validation_rows_are_those_of_the_validation_figures(api, recipe, num_apart):
    harmless = [row | {"split": "validation"} for row in make_rows(9, ["apple"], seed=1)]
    job = api.train(make_rows(30) + harmless, recipe=recipe, layers=[0])
    found = [len(as_csv(api, job, split=split)) for split in ("validation", "threshold_only")]
    assert found == [job["result"]["probes"][0]["validation"]["num_rows"], num_apart]


@in_one_mode
def test_a_filter_that_no_row_could_pass_is_refused(api, probe):
    trained = {"id": ok(api.get(f"/v1/probes/{probe}"))["job"]}
    unlabelled = score(api, probe, [{"text": "warm"}])
    foreign = score(api, probe, make_rows(2, ["mango"]))
    for job, query, code in [
        (trained, {"label": "Zebra"}, "label_unknown"),
        (trained, {"split": "train"}, "invalid_request"),
        (unlabelled, {"label": "zebra"}, "no_labels"),
        (unlabelled, {"wrong": True}, "no_labels"),
        (foreign, {"label": "Mango"}, "label_unknown"),
        (foreign, {"wrong": True}, "label_unknown"),
    ]:
        for format in ("json", "csv"):
            error = error_of(get(api, job, format=format, **query), 422)
            assert (error["code"], error["field"]) == (code, *query)
    assert "['apple', 'zebra']" in error_of(get(api, trained, label="Zebra"), 422)["message"]
    assert [len(as_csv(api, foreign, label=label)) for label in ("mango", "zebra")] == [2, 0]


def test_a_label_too_rare_for_the_data_sets_summary_is_told_from_a_misspelt_one(api, probe):
    job = score(api, probe, [{"text": "warm", "label": f"kind {at}"} for at in range(101)])
    assert [row["index"] for row in as_csv(api, job, label="kind 100")] == ["100"]
    assert error_of(get(api, job, label="Kind 100"), 422)["code"] == "label_unknown"


@in_one_mode
def test_a_page_searches_only_so_far_and_every_reader_goes_on(api, deployment):
    job, mistakes = sparse_job(api)
    first = ok(get(api, job, wrong=True, after=mistakes[0]))
    assert first["data"] == []
    assert mistakes[0] < int(first["next"]) < mistakes[1]
    # To learn whether a full page is the last, the service does not search on without end either.
    assert int(ok(get(api, job, wrong=True, limit=1))["next"]) > mistakes[0]

    with Client(str(api.base_url)) as client:
        assert [row["index"] for row in client.results(job["id"], wrong=True)] == mistakes
    assert [int(row["index"]) for row in as_csv(api, job, wrong=True)] == mistakes
    printed = deployment.run("results", job["id"], "--wrong", "--json").stdout
    assert [json.loads(line)["index"] for line in printed.splitlines()] == mistakes


def test_a_number_in_a_spreadsheet_stays_a_number_and_nothing_else_runs():
    numbers = ["-2e-05", "-1.5E+20", "-.5", "-3.", "-7", "+0.5", "+2e-05"]
    texts = ["-2e-05+A1", "-1-1", "-e5", "-", "-inf", "+15551234567", "-1\n", "=1e5", "-٣"]
    (cells,) = csv.reader(io.StringIO(write_csv([numbers + texts])))
    assert cells == numbers + [f"'{text}" for text in texts]
