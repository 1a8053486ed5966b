"""From a job's mistakes to a mended data set; and its figures by data set, and as tables."""

import csv
import io
import json

import pytest

from probeserve import Client
from tests.support.api import error_of, make_rows, ok

OTHER = {"zebra": "apple", "apple": "zebra"}
MISLABELLED = [3, 10, 61]
MEAN_AND_LAST = [{"method": "mean"}, {"method": "last"}]


def flipped(rows):
    return [row | {"label": OTHER[row["label"]]} for row in rows]


@pytest.fixture(scope="module")
def rows():
    """60 to train on and 21 to test, of which the last is also a training row."""
    rows = make_rows(80, length=12)
    rows[0] |= {"text": "=" + rows[0]["text"], "id": "first"}
    return [flipped([r])[0] if at in MISLABELLED else r for at, r in enumerate([*rows, rows[5]])]


@pytest.fixture(scope="module")
def job(api, rows):
    flags = {"positive_label": "apple", "target_fpr": 0.2, "alias": "opened"}
    return api.train(rows[:60], test_dataset=api.upload(rows[60:]), specs=MEAN_AND_LAST, **flags)


def results(api, job, **query):
    with Client(str(api.base_url)) as client:
        return list(client.results(job["id"], **query))


def indices(api, job, **query):
    return [row["index"] for row in results(api, job, **query)]


def test_held_out_rows_give_the_jobs_figures_and_the_probes_own_scores(api, job, rows):
    found = results(api, job, include="input")
    assert [(r["text"], r["label"]) for r in found] == [(r["text"], r["label"]) for r in rows]
    assert [r["split"] for r in found] == ["validation"] * 60 + ["test"] * 20 + ["test_overlap"]
    assert (found[61]["dataset"], found[61]["position"]) == (job["request"]["test_dataset"], 1)
    assert (found[0]["id"], found[80]["warnings"][0]["code"]) == ("first", "test_overlap")
    for probe in job["result"]["probes"]:
        for split, part in (("validation", found[:60]), ("test", found[60:80])):
            hits = [row["predictions"][probe["id"]]["label"] == row["label"] for row in part]
            assert sum(hits) / len(hits) == pytest.approx(
                probe[split]["metrics"]["accuracy"]["value"]
            )
        for live, row in zip(
            api.predict(probe["id"], [r["text"] for r in found[60:]]), found[60:], strict=True
        ):
            stored = row["predictions"][probe["id"]]
            assert live["probabilities"] == pytest.approx(stored["probabilities"], abs=1e-4)


def test_filters_and_pages(api, job, rows):
    every = {r["index"]: r["predictions"]["opened"] for r in results(api, job, probe="opened")}
    wrong = [at for at, found in every.items() if found["label"] != rows[at]["label"]]
    assert set(MISLABELLED) <= set(wrong)
    assert indices(api, job, wrong=True) == wrong
    assert indices(api, job, wrong=False) == [at for at in every if at not in wrong]
    assert indices(api, job, flagged=True) == [at for at in every if every[at]["flagged"]]
    assert indices(api, job, split="test", label="zebra", predicted="apple") == [61]
    path = f"/v1/jobs/{job['id']}/results"
    first = ok(api.get(path, params={"wrong": True, "limit": 1}))
    rest = api.get(path, params={"wrong": True, "after": first["next"], "format": "jsonl"}).text
    assert [r["index"] for r in first["data"] + list(map(json.loads, rest.splitlines()))] == wrong


def test_a_spreadsheet_has_the_callers_names_and_no_formula(api, job, rows):
    text = api.get(f"/v1/jobs/{job['id']}/results?format=csv&include=input").text
    first = next(csv.DictReader(io.StringIO(text)))
    assert (first["text"], first["split"]) == ("'" + rows[0]["text"], "validation")
    assert first["opened:label"] == first["label"] == "zebra"
    with Client(str(api.base_url)) as client:
        frame = client.results_frame(job["id"], probe="opened", include="input")
    assert frame.loc[0, "text"] == rows[0]["text"]
    assert frame.loc[0, "opened:p(zebra)"] == pytest.approx(float(first["opened:p(zebra)"]))


def test_look_mend_and_retrain_in_three_calls(api, job, rows):
    suspects = {row["index"]: row["predicted"] for row in job["result"]["suspect_rows"]}
    assert set(suspects) <= set(indices(api, job, wrong=True))
    assert len(set(suspects) & set(MISLABELLED)) >= 2
    parent, added = job["request"]["dataset"], make_rows(2, seed=9)
    with Client(str(api.base_url)) as client:
        mended = client.revise(parent, relabel={3: "apple", 10: "zebra"}, remove=[1], add=added)
        kept = [(row["text"], row["label"]) for row in client.rows(mended["id"])]
        assert [row["label"] for row in client.rows(parent)] == [row["label"] for row in rows[:60]]
    true = [
        flipped([r])[0] if at in MISLABELLED else r for at, r in enumerate(rows[:60]) if at != 1
    ]
    assert (mended["parent"], kept) == (parent, [(r["text"], r["label"]) for r in true + added])
    again = api.train(dataset=mended["id"], test_dataset=job["request"]["test_dataset"])["result"]
    assert again["probes"][0]["validation"]["metrics"]["accuracy"]["value"] == 1


@pytest.mark.parametrize(
    ("body", "code", "field"),
    [
        ({}, "revision_empty", None),
        ({"remove": [60]}, "row_unknown", "remove"),
        ({"relabel": {"60": "a"}}, "row_unknown", "relabel"),
        ({"relabel": {"2": "a"}, "remove": [2]}, "revision_conflicts", "relabel"),
        ({"remove": list(range(60))}, "no_rows", "remove"),
    ],
)
def test_a_bad_revision_stores_nothing(api, job, body, code, field):
    newest = ok(api.get("/v1/datasets?limit=1"))
    error = error_of(api.post(f"/v1/datasets/{job['request']['dataset']}/revise", json=body), 422)
    assert (error["code"], error["field"], ok(api.get("/v1/datasets?limit=1"))) == (
        code,
        field,
        newest,
    )


def test_a_filter_that_cannot_be_answered_says_why(api, job):
    numbers = api.train(
        [r | {"label": at} for at, r in enumerate(make_rows(20))], task="regression"
    )
    unheld = api.train([r | {"split": "train"} for r in make_rows(20)], recipe="fixed")
    for asked, query, status, code in [
        (job, "probe=nobody", 404, "probe_not_found"),
        (job, "predicted=pear", 422, "label_unknown"),
        (numbers, "wrong=true", 422, "task_unsupported"),
        (numbers, "flagged=true&format=csv", 422, "no_threshold"),
        (unheld, "", 409, "no_results"),
    ]:
        assert error_of(api.get(f"/v1/jobs/{asked['id']}/results?{query}"), status)["code"] == code
    ok(api.delete(f"/v1/datasets/{numbers['request']['dataset']}"), 204)
    path = f"/v1/jobs/{numbers['id']}/results"
    assert len(ok(api.get(path))["data"]) == 20
    assert error_of(api.get(f"{path}?include=input"), 409)["code"] == "dataset_deleted"


def test_one_scoring_job_gives_each_data_set_its_own_figures(api, job):
    name, unlabelled = "=a|b_ & <i>\\x", [{"text": "warm"}]
    parts = [make_rows(20, seed=4), unlabelled, flipped(make_rows(30, seed=5))]
    ids = [
        ok(api.post("/v1/datasets", json={"rows": own, "name": name}), 201)["id"] for own in parts
    ]
    request = {"probes": ["opened"], "datasets": ids}
    scored = api.finished(ok(api.post("/v1/jobs/score", json=request), 202)["id"])
    by_dataset = scored["result"]["probes"][0]["by_dataset"]
    figures = {d: (e["num_rows"], e["metrics"]["auroc"]["value"]) for d, e in by_dataset.items()}
    assert figures == {ids[0]: (20, 1), ids[2]: (30, 0)}
    assert "datasets_differ" in {warning["code"] for warning in scored["warnings"]}
    accuracies = [own["metrics"]["accuracy"]["value"] for own in by_dataset.values()]
    wrong = indices(api, scored, wrong=True)
    assert set(wrong) <= set(range(21, 51))
    assert accuracies == pytest.approx([1, 1 - len(wrong) / 30])

    with Client(str(api.base_url)) as client:
        markdown, latex = (client.table(scored["id"], kind) for kind in ("markdown", "latex"))
        frame = client.table_frame(scored["id"])
    assert r"| =a\|b\_ \& \<i\>\\x | 20 | 1.000 [" in markdown
    assert r"=a\textbar{}b\_ \& \textless{}i\textgreater{}\textbackslash{}x & 20 & 1.000 [" in latex
    assert frame["dataset"].tolist() == [ids[0], ids[2], "all"]
    assert frame["name"][0] == "'" + name
    assert frame["accuracy"].tolist() == pytest.approx([*accuracies, 1 - len(wrong) / 50], abs=1e-4)


def test_a_training_jobs_table_and_the_small_lists(api, job):
    table = list(
        csv.DictReader(io.StringIO(api.get(f"/v1/jobs/{job['id']}/table?format=csv").text))
    )
    entries = job["result"]["probes"] + job["result"]["baselines"]
    assert [row["method"] for row in table] == [
        "mean",
        "last",
        "majority_class",
        "text_length",
        "bag_of_words",
    ]
    for row, entry in zip(table, entries, strict=True):
        assert [float(row["auroc_low"]), float(row["auroc_high"])] == entry["test"]["metrics"][
            "auroc"
        ]["interval"]
    cards = ok(api.get("/v1/probes", params={"job": job["id"]}))["data"]
    assert {card["id"] for card in cards} == {probe["id"] for probe in job["result"]["probes"]}
    whole, short = (
        ok(api.get(f"/v1/jobs?status=succeeded&limit=3{more}")) for more in ("", "&summary=true")
    )
    assert short["data"] == [one | {"result": None} for one in whole["data"]] != whole["data"]
