import csv
import io
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import error_of, make_rows, ok


def results(api, job_id, format, **params):
    return api.get(f"/v1/jobs/{job_id}/results", params={"format": format, **params}).text


def test_every_format_holds_the_rows_in_order_as_they_score_live(api, probe):
    rows = [{"text": row["text"], "id": at} for at, row in enumerate(make_rows(600, seed=5))]
    rows[300]["text"] = "\x04"
    job = api.finished(api.start_bulk([probe], rows[:500], rows[500:]))
    assert (job["result"]["num_rows"], job["result"]["num_errors"]) == (600, 1)
    (checked,) = job["result"]["probes"]
    assert sum(checked.pop("totals")["by_label"].values()) == 599
    assert checked == {"id": probe, "test": None, "by_dataset": {}}

    paged = api.all_of(f"/v1/jobs/{job['id']}/results", limit=170)
    assert [row["id"] for row in paged] == [str(at) for at in range(600)]
    assert list(map(json.loads, results(api, job["id"], "jsonl").splitlines())) == paged
    assert json.loads(results(api, job["id"], "jsonl", after=598)) == paged[599]
    table = list(csv.DictReader(io.StringIO(results(api, job["id"], "csv"))))

    assert paged.pop(300)["error"]["code"] == "text_empty"
    assert "no tokens" in table.pop(300)["error"]
    chances = [row["predictions"][probe]["probabilities"]["zebra"] for row in paged]
    assert [float(row[f"{probe}:p(zebra)"]) for row in table] == chances
    live = api.chances(probe, [row["text"] for row in rows[:300] + rows[301:]])
    assert chances == pytest.approx(live, abs=1e-4)


def test_no_csv_cell_is_a_formula(api):
    labels = {"zebra": "=1+1", "apple": "@cmd"}
    probe = api.train_probe([row | {"label": labels[row["label"]]} for row in make_rows()])
    ids = ["=A1", " +2", "-x", "\t=1", 'a,"b"\u2028\nc', "-5"]
    job = api.finished(api.start_bulk([probe], [{"text": "warm kind", "id": i} for i in ids]))
    table = list(csv.DictReader(io.StringIO(results(api, job["id"], "csv"))))
    assert [row["id"] for row in table] == [f"'{i}" for i in ids[:4]] + ids[4:]
    assert {row[f"{probe}:label"] for row in table} == {"'=1+1"}


def test_with_labels_a_probe_is_compared_with_the_one_it_would_replace(api, probe):
    swapped = {"zebra": "apple", "apple": "zebra"}
    wrong = api.train_probe([row | {"label": swapped[row["label"]]} for row in make_rows()])
    rows = [*make_rows(100, seed=9), {"text": "menu", "label": "mango"}, make_rows()[0]]
    job = api.finished(api.start_bulk([probe, wrong], rows))
    known = [row for row in rows if row["label"] != "mango"]
    found = api.predict(probe, [row["text"] for row in known])
    right = sum(p["label"] == row["label"] for p, row in zip(found, known, strict=True))
    test = job["result"]["probes"][0]["test"]
    assert test["metrics"]["accuracy"]["value"] == pytest.approx(right / 101)
    (gain,) = (c for c in job["result"]["comparisons"] if c["metric"] == "accuracy")
    assert (gain["a"], gain["b"], gain["interval"][0] > 0.5) == (probe, wrong, True)
    assert {w["code"] for w in job["warnings"]} == {"unknown_labels", "training_overlap"}


def test_a_waiting_job_keeps_its_probe_whatever_happens_to_the_alias(api, probe):
    old, blocker = api.train_probe(alias="moving"), api.start_slow_job()
    job_id = api.start_bulk(["moving"], make_rows(4))
    ok(api.put("/v1/aliases/moving", json={"probe": probe}))
    assert job_id in error_of(api.delete(f"/v1/probes/{old}"), 409)["message"]
    dataset = api.job(job_id)["request"]["datasets"][0]
    assert error_of(api.delete(f"/v1/datasets/{dataset}"), 409)["code"] == "dataset_in_use"
    ok(api.post(f"/v1/jobs/{blocker}/cancel"))
    api.finished(job_id)
    rows = api.all_of(f"/v1/jobs/{job_id}/results")
    assert {row["predictions"]["moving"]["probe"] for row in rows} == {old}
    for path in (f"probes/{old}", f"datasets/{dataset}", f"jobs/{job_id}"):
        ok(api.delete(f"/v1/{path}"), 204)
    error_of(api.get(f"/v1/jobs/{job_id}/results"), 404)


def test_tries_with_one_idempotency_key_make_one_job(api, probe):
    dataset = api.upload(make_rows())

    def submit(kind, **body):
        return api.post(f"/v1/jobs/{kind}", json=body, headers={"Idempotency-Key": dataset})

    with ThreadPoolExecutor(6) as pool:
        tries = pool.map(lambda _: submit("score", probes=[probe], datasets=[dataset]), range(6))
        (job_id,) = {ok(reply, 202)["id"] for reply in tries}
    assert job_id in error_of(submit("train", dataset=dataset), 409)["message"]
    api.finished(job_id)


def test_a_scoring_job_names_what_is_missing(api, probe):
    reply = api.post("/v1/jobs/score", json={"probes": [probe], "datasets": ["ds_none"]})
    assert error_of(reply, 404)["field"] == "datasets[0]"


def test_a_scoring_job_counts_the_rows_that_were_cut(api, probe):
    job = api.finished(api.start_bulk([probe], [{"text": "warm"}, {"text": "warm " * 600}]))
    (warning,) = job["warnings"]
    assert (warning["code"], warning["message"][:11]) == ("truncated", "1 of 2 rows")
