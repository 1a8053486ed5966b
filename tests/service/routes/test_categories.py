"""Several labels to a text, from the rows to a calibrated monitor."""

import csv
import random

import numpy as np
import pytest
from sklearn import metrics
from transformers import AutoModel, AutoTokenizer

from probeserve import Client, load_probe
from tests.support.api import error_of, ok
from tests.support.categories import category_rows, text_with
from tests.support.comparing import assert_holds

KINDS = [[], ["rude"], ["warm"], ["rude", "warm"]]
TEXTS = [f"0 77 {text_with(kind, random.Random(1))}" for kind in KINDS]


@pytest.fixture(scope="module")
def trained(api):
    rows = category_rows()
    rows[0]["labels"], rows[1]["labels"] = ["lone"], {"rude": True, "warm": None}
    specs = [{"method": "mean"}, {"method": "quadratic"}, {"method": "blend"}]
    return api.train(rows, specs=specs, layers=[0], alias="moods")


def test_one_probe_gives_every_category_and_one_too_rare_is_named(api, trained):
    card = ok(api.get("/v1/probes/moods"))
    assert (card["task"], card["labels"]) == ("multi_label", ["rude", "warm"])
    warnings = {one["code"]: one["message"] for one in trained["warnings"]}
    assert "'lone'" in warnings["labels_left_out"]
    assert (list(card["test"]["by_label"]), card["threshold"]) == (["rude", "warm"], None)
    assert [own["num_rows"] for own in card["validation"]["by_label"].values()] in (
        [96, 95],
        [96] * 2,
    )
    for probe in trained["result"]["probes"]:
        found = api.predict(probe["id"], TEXTS)
        assert [one["labels"] for one in found] == KINDS, probe["method"]
        assert set(found[0]) == {"probe", "labels", "probabilities"}
        assert sum(found[3]["probabilities"].values()) > 1.5


@pytest.mark.usefixtures("trained")
def test_each_category_has_its_explanation_and_its_directions(api):
    (found,) = api.predict("moods", TEXTS[1:2], explain=True)
    assert found["explanation"] == found["explanations"]["rude"]
    for label, own in found["explanations"].items():
        total = own["bias"] + sum(span["contribution"] for span in own["spans"])
        assert 1 / (1 + np.exp(-total)) == pytest.approx(found["probabilities"][label], abs=1e-3)
        directions = ok(api.get("/v1/probes/moods/directions", params={"label": label}))
        assert {one["label"] for one in directions["directions"]} == {label}


def test_a_scoring_job_measures_each_category_as_scikit_learn_does(api, trained):
    rows, generator = category_rows(90, seed=2), random.Random(0)
    truth = np.array([[c in row["labels"] for c in ("rude", "warm")] for row in rows], float)
    truth = np.abs(truth - [[generator.random() < 0.2 for _ in "ab"] for _ in rows])
    truth[::7, 0] = np.nan
    for row, (rude, warm) in zip(rows, truth, strict=True):
        row["labels"] = {"rude": None if np.isnan(rude) else bool(rude), "warm": bool(warm)}
    rows[0]["labels"]["other"] = True
    job = api.finished(api.start_bulk(["moods"], rows))
    assert "lacks the categories 'other'" in job["warnings"][0]["message"]
    path, test = f"/v1/jobs/{job['id']}/results", job["result"]["probes"][0]["test"]
    found = [row["predictions"]["moods"]["probabilities"] for row in api.all_of(path)]
    chances = np.array([list(one.values()) for one in found])

    plain = {"auroc": metrics.roc_auc_score, "log_loss": metrics.log_loss}
    plain["f1"] = lambda y, p: metrics.f1_score(y, p > 0.5)
    for name, function in plain.items():
        known = [(y[y >= 0], p[y >= 0]) for y, p in zip(truth.T, chances.T, strict=True)]
        expected = [function(*one) for one in known]
        values = [own["metrics"][name]["value"] for own in test["by_label"].values()]
        whole = test["metrics"][name.replace("f1", "macro_f1")]
        assert [*values, whole["value"]] == pytest.approx([*expected, np.mean(expected)])
        assert whole["interval"][0] < whole["value"] < whole["interval"][1]

    wrong = ok(api.get(path, params={"wrong": True, "include": "input"}))["data"]
    misses = np.flatnonzero((np.abs(truth - chances) > 0.5).any(1)).tolist()
    assert [(row["index"], row["labels"]) for row in wrong] == [
        (n, rows[n]["labels"]) for n in misses
    ]
    saved = api.get(path, params={"format": "csv", "predicted": "warm"}).text.splitlines()
    assert {row["moods:labels"] for row in csv.DictReader(saved)} == {
        '["warm"]',
        '["rude", "warm"]',
    }
    lines = api.get(f"/v1/jobs/{trained['id']}/table", params={"format": "csv"}).text.splitlines()
    assert [line["label"] for line in csv.DictReader(lines)][:3] == ["", "rude", "warm"]


@pytest.mark.usefixtures("trained")
def test_calibration_sets_each_threshold_and_moderation_follows_them(api):
    rows = category_rows(60, seed=3)
    job = api.calibrate("moods", rows, target_fpr=0.25)
    scored, result = api.all_of(f"/v1/jobs/{job['id']}/results"), job["result"]
    for label, threshold in result["thresholds"].items():
        chances = (row["predictions"]["moods"]["probabilities"][label] for row in scored)
        negatives = [p for p, row in zip(chances, rows, strict=True) if label not in row["labels"]]
        assert threshold["value"] == sorted(negatives)[-10]
        assert result["recall_by_label"][label]["value"] == 1

    muted = api.calibrate(result["probe"], threshold=1.0, positive_label="warm")["result"]["probe"]
    card = ok(api.get(f"/v1/probes/{muted}"))
    assert card["thresholds"]["rude"] == result["thresholds"]["rude"]
    assert set(card["test"]["by_label"]["rude"]["metrics"]) == {"auroc", "log_loss", "ece"}
    (found,) = api.predict(muted, TEXTS[3:])
    assert (found["labels"], found["flagged"]) == (["rude"], True)
    (judged,) = ok(api.post("/v1/moderations", json={"model": muted, "input": TEXTS[3]}))["results"]
    assert judged["categories"] == {"rude": True, "warm": False}
    assert judged["category_scores"] == pytest.approx(found["probabilities"], abs=1e-4)
    body = {"inputs": TEXTS[3], "parameters": {"function_to_apply": "softmax"}}
    assert "sigmoid" in error_of(api.post("/v1/probes/moods/predict", json=body), 422)["message"]
    both = api.post("/v1/moderations", json={"model": f"moods,{muted}", "input": "so"})
    assert error_of(both, 422)["code"] == "categories_collide"


def test_a_monitor_finds_each_category_in_its_own_turn_here_and_locally(api, tiny_folder, tmp_path):
    options = {"specs": [{"method": "rolling"}, {"method": "mean"}], "layers": [1]}
    job = api.train(category_rows(), purpose="monitor", **options)
    longest = max(job["result"]["by_length"], key=lambda at: at["num_tokens"])
    assert list(longest["test"]["by_label"]) == ["rude", "warm"]
    generator, kinds = random.Random(5), {4: ["warm"], 17: ["rude"]}
    chat = [
        {"role": ("user", "assistant")[at % 2], "content": text_with(kinds.get(at, []), generator)}
        for at in range(24)
    ]
    rolling, mean = (probe["id"] for probe in job["result"]["probes"])
    always = api.calibrate(mean, threshold=0.0)["result"]["probe"]
    for probe in (always, rolling):
        (found,) = api.predict(probe, None, conversations=[chat], per_message=True)
        places = {label: peak["message"] for label, peak in found["peaks"].items()}
        assert (found["flagged"], places) == (True, {"rude": 17, "warm": 4})
    for label, at in places.items():
        assert found["messages"][at]["probabilities"][label] == found["probabilities"][label]

    with Client(str(api.base_url)) as client:
        client.export(rolling, path := tmp_path / "moods.safetensors")
        assert client.import_probe(path)["thresholds"] == job["result"]["probes"][0]["thresholds"]
    model, tokenizer = (
        kind.from_pretrained(tiny_folder("llama")) for kind in (AutoModel, AutoTokenizer)
    )
    assert_holds(load_probe(path).score(model, tokenizer, [chat], per_message=True)[0], found)


def test_labels_can_be_revised_and_only_a_yes_against_a_no_conflicts(api):
    rows = [{"text": "so", "labels": own} for own in (["a"], {"a": None, "b": False}, {"a": True})]
    dataset = ok(api.post("/v1/datasets", json={"rows": rows}), 201)
    assert (dataset["labels"]["counts"], dataset["warnings"]) == ({"a": 2, "b": 0}, [])
    revised = ok(api.post(f"/v1/datasets/{dataset['id']}/revise", json={"relabel": {2: []}}), 201)
    stored = [row["labels"] for row in api.all_of(f"/v1/datasets/{revised['id']}/rows")]
    assert stored == [["a"], {"a": None, "b": False}, []]
    assert [one["code"] for one in revised["warnings"]] == ["conflicting_labels"]
