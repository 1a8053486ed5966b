"""`sort=score` on each kind of job's rows."""

import csv
import io
import json

from tests.support.api import error_of, make_rows, ok
from tests.support.candidates import MIXED, candidates
from tests.support.categories import category_rows
from tests.support.deployments import in_one_mode
from tests.support.pauses import paused
from tests.support.results import leaky_job, small_regression


def pages(api, job_id, **query):
    path, rows, after = f"/v1/jobs/{job_id}/results", [], {}
    while True:
        page = ok(api.get(path, params=query | after))
        rows, after = rows + page["data"], {"after": page["next"]}
        if not page["next"]:
            return rows


def assert_sorted(api, job_id, probe, score, **query):
    def key(row):
        return -score(row["predictions"][probe]) if "predictions" in row else float("inf")

    rows = pages(api, job_id, **query)
    expected = sorted(rows, key=key)
    assert pages(api, job_id, sort="score", limit=len(rows) // 3, **query) == expected != rows
    return expected


def test_pages_and_downloads_have_one_order_across_chunks_and_data_sets(api):
    probe = candidates(api).flagging(20, roles=["assistant"])
    unread = {"messages": [{"role": "user", "content": "warm"}]}
    job = api.finished(api.start_bulk([probe], [unread, *make_rows(270, seed=3)], MIXED * 2))["id"]
    expected = assert_sorted(
        api, job, probe, lambda found: found["probabilities"]["zebra"], include="input"
    )
    assert (len(expected), expected[-1]["index"]) == (351, 0)
    path = f"/v1/jobs/{job}/results?sort=score&include=input"
    assert list(map(json.loads, api.get(f"{path}&format=jsonl").text.splitlines())) == expected
    rest = api.get(f"{path}&format=csv&after={expected[9]['index']}").text
    indices = [int(row["index"]) for row in csv.DictReader(io.StringIO(rest))]
    assert indices == [row["index"] for row in expected[10:]]
    apples = [row for row in expected if row.get("label") == "apple"]
    assert pages(api, job, sort="score", include="input", label="apple") == apples
    assert error_of(api.get(f"{path}&after=351"), 422)["field"] == "after"

    ok(api.delete(f"/v1/probes/{probe}"), 204)
    assert error_of(api.get(path), 409)["code"] == "probe_deleted"


@in_one_mode
def test_with_no_label_to_flag_a_score_is_the_value_or_the_highest_probability(api):
    def highest(found):
        return max(found["probabilities"].values())

    of_categories = api.train(category_rows(60), layers=[0], recipe="fixed")
    for job, score in (
        (leaky_job(api), highest),
        (of_categories, highest),
        (small_regression(api), lambda found: found["value"]),
    ):
        assert_sorted(api, job["id"], job["result"]["best_probe"], score, split="test")


@in_one_mode
def test_a_job_is_sorted_only_once_it_has_ended(deployment, api):
    made = candidates(api)
    with paused(deployment, made.trained):
        job = api.start_bulk([made.live], MIXED[:2])
        refused = error_of(api.get(f"/v1/jobs/{job}/results?sort=score"), 409)
    assert (refused["code"], refused["field"]) == ("job_not_ended", "sort")
