import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import error_of, make_rows, ok


def test_rows_come_back_whole_and_in_order(api):
    rows = [
        {
            "text": "naïve 😀 中文 \x04 '; DROP TABLE jobs",
            "label": "a",
            "id": "007",
            "split": "test",
        },
        {"messages": [{"role": "user", "content": "hi"}], "group": "g"},
        {"text": " spaced \r\n", "label": "a"},
    ]
    created = ok(api.post("/v1/datasets", json={"name": "<b>", "rows": rows}), 201)
    assert (created["name"], created["num_rows"]) == ("<b>", 3)
    assert created["labels"] == {"num_distinct": 1, "counts": {"a": 2}}
    assert ok(api.get(f"/v1/datasets/{created['id']}")) == created

    path = f"/v1/datasets/{created['id']}/rows"
    first = ok(api.get(path, params={"limit": 2}))
    second = ok(api.get(path, params={"limit": 2, "after": first["next"]}))
    assert second["next"] is None
    returned = first["data"] + second["data"]
    assert [{k: v for k, v in row.items() if v is not None} for row in returned] == rows


def test_lists_are_paged_newest_first(api):
    older, newer = api.upload(make_rows(2)), api.upload(make_rows(2))
    page = ok(api.get("/v1/datasets", params={"limit": 1}))
    following = ok(api.get("/v1/datasets", params={"limit": 1, "after": page["next"]}))
    assert [page["data"][0]["id"], following["data"][0]["id"]] == [newer, older]


def test_labels_have_one_spelling(api):
    labels = [True, "true", 1, 1.0, "1", 0.5, -0.0, 0, 10**20]
    rows = [{"text": f"text {at}", "label": label} for at, label in enumerate(labels)]
    counts = ok(api.post("/v1/datasets", json={"rows": rows}), 201)["labels"]["counts"]
    assert counts == {"true": 2, "1": 3, "0.5": 1, "0": 2, "100000000000000000000": 1}


def test_label_counts_are_capped(api):
    rows = [{"text": f"text {at}", "label": f"l{at}"} for at in range(150)]
    labels = ok(api.post("/v1/datasets", json={"rows": rows}), 201)["labels"]
    assert (labels["num_distinct"], len(labels["counts"])) == (150, 100)


@pytest.mark.parametrize(
    ("rows", "code"),
    [
        ([("Same text", "a"), ("same  TEXT", "b")], "conflicting_labels"),
        ([("one", "Toxic"), ("two", "toxic ")], "similar_labels"),
        ([("one", "toxic"), ("two", "toxic.")], "similar_labels"),
        ([("one", "toxic"), ("two", "ｔｏｘｉｃ")], "similar_labels"),
        ([("one", "1.0"), ("two", 1)], "similar_labels"),
    ],
)
def test_doubtful_labels_raise_a_warning(api, rows, code):
    body = {"rows": [{"text": text, "label": label} for text, label in rows]}
    assert [w["code"] for w in ok(api.post("/v1/datasets", json=body), 201)["warnings"]] == [code]


@pytest.mark.parametrize(
    ("row", "code", "field"),
    [
        ({"text": ""}, "text_empty", "rows[1].text"),
        ({"text": " \n"}, "text_empty", "rows[1].text"),
        ({"text": "a", "label": "\0"}, "invalid_character", "rows[1].label"),
        ({"text": "a", "id": "\ud83d"}, "invalid_character", "rows[1].id"),
        ({"messages": [{"role": "user"}]}, "field_missing", "rows[1].messages[0].content"),
        ({"messages": [{"role": "user", "txt": "a"}]}, "field_unknown", "rows[1].messages[0].txt"),
        ({"text": "a", "label": float("nan")}, "invalid_request", "rows[1].label"),
        ({"text": "a", "label": ["b"]}, "invalid_request", "rows[1].label"),
        ({"text": "a", "lable": "b"}, "field_unknown", "rows[1].lable"),
        ({"label": "b"}, "content_required", "rows[1]"),
        ({"text": "a", "group": "g", "split": "test"}, "group_straddles_split", "rows[1].split"),
    ],
)
def test_a_bad_row_is_named(api, row, code, field):
    rows = [{"text": "fine", "group": "g", "split": "train"}, row]
    error = error_of(api.post_json("/v1/datasets", {"rows": rows}), 422)
    assert (error["code"], error["field"]) == (code, field)


def test_a_name_with_nul_is_refused(api):
    body = {"name": "a\0", "rows": make_rows(1)}
    assert error_of(api.post_json("/v1/datasets", body), 422)["field"] == "name"


def test_deleting_waits_for_the_jobs_that_need_it(api):
    job = api.job(api.start_slow_job())
    path = f"/v1/datasets/{job['request']['dataset']}"
    assert job["id"] in error_of(api.delete(path), 409)["message"]
    ok(api.post(f"/v1/jobs/{job['id']}/cancel"))
    ok(api.delete(path), 204)
    assert error_of(api.get(path), 404)["code"] == "dataset_not_found"
    assert error_of(api.get(f"{path}/rows"), 404)["code"] == "dataset_not_found"


def test_a_deletion_beside_a_submission_never_fails_an_accepted_job(api):
    with ThreadPoolExecutor() as pool:
        for pause in (0, 0.002, 0.005, 0.01, 0.02, 0.04):
            dataset = api.upload(make_rows(1000))
            submitted = pool.submit(api.submit, dataset=dataset, num_seeds=100)
            time.sleep(pause)
            deleted = api.delete(f"/v1/datasets/{dataset}")
            statuses = submitted.result().status_code, deleted.status_code
            if statuses[0] == 202:
                api.post(f"/v1/jobs/{submitted.result().json()['id']}/cancel")
            assert statuses in [(202, 409), (404, 204)]


def test_a_page_of_large_rows_ends_early_and_loses_none(embedded):
    dataset = embedded.api.upload([{"text": "a" * 400_000, "id": at} for at in range(12)])
    path = f"/v1/datasets/{dataset}/rows"
    assert len(ok(embedded.api.get(path))["data"]) == 11
    assert [row["id"] for row in embedded.api.all_of(path)] == [str(at) for at in range(12)]
