"""Putting a probe into production: a threshold, a move between deployments, a way back."""

import json
import random

import numpy as np
import pytest
from safetensors.numpy import load, save

from probeserve.probes import file as probe_file
from tests.support.api import WORDS, error_of, ok


def muddled_rows(count, seed):
    """Classes that overlap, so that a threshold has something to trade."""
    generator, rows = random.Random(seed), []
    for at in range(count):
        label, other = ("zebra", "apple")[:: 1 if at % 2 else -1]
        words = generator.choices(WORDS[label] * 2 + WORDS[other] + WORDS["mango"], k=10)
        rows.append({"text": " " + " ".join(words), "label": label})
    return rows


def test_a_threshold_holds_its_rate_on_new_texts(api):
    test = muddled_rows(2000, seed=1)
    request = {"target_fpr": 0.05, "positive_label": "apple", "layers": [0]}
    job = api.train(muddled_rows(2000, seed=0), test_dataset=api.upload(test), **request)
    (fitted,) = job["result"]["probes"]
    assert (fitted["threshold"]["num_negatives"], job["warnings"]) == (1000, [])

    found = api.predict(fitted["id"], [row["text"] for row in test])
    flagged = np.array([prediction["flagged"] for prediction in found])
    metrics = {name: metric["value"] for name, metric in fitted["test"]["metrics"].items()}
    assert flagged[1::2].mean() == pytest.approx(metrics["fpr"], abs=0.002)
    assert flagged[::2].mean() == pytest.approx(metrics["recall"], abs=0.002)
    assert 0.03 < metrics["fpr"] < 0.07
    assert any(p["label"] == "apple" and not p["flagged"] for p in found)


def test_a_threshold_needs_a_positive_label_and_enough_negatives(api):
    assert error_of(api.submit(target_fpr=0.01), 422)["field"] == "positive_label"
    job = api.train(target_fpr=0.01, positive_label="zebra")
    assert "too_few_negatives" in [warning["code"] for warning in job["warnings"]]


def test_a_threshold_with_no_validation_rows_is_refused(api):
    refused = api.submit(target_fpr=0.01, positive_label="zebra", recipe="fixed")
    assert error_of(refused, 422)["code"] == "no_validation_negatives"


def test_each_rollback_goes_one_further_back(api):
    first, second, third = (api.train_probe(alias="monthly") for _ in range(3))
    assert ok(api.get("/v1/aliases/monthly"))["history"] == [second, first]
    for expected in (second, first):
        assert ok(api.post("/v1/aliases/monthly/rollback"))["probe"] == expected
        assert api.predict("monthly", ["warm"])[0]["probe"] == expected != third
    assert error_of(api.post("/v1/aliases/monthly/rollback"), 409)["code"] == "no_earlier_probe"


def export(api, probe):
    return api.get(f"/v1/probes/{probe}/export").raise_for_status().content


def send(api, content):
    return api.post("/v1/probes/import", files={"file": content})


def test_an_imported_probe_is_the_same_on_another_deployment(api, probe, guarded):
    card, texts = ok(send(guarded.api, export(api, probe)), 201), ["warm and kind", "so cold"]
    original = ok(api.get(f"/v1/probes/{probe}"))
    assert card == original | {"id": card["id"], "imported_from": probe}
    assert guarded.api.chances(card["id"], texts) == pytest.approx(api.chances(probe, texts))
    directions = ok(guarded.api.get(f"/v1/probes/{card['id']}/directions"))
    assert directions == ok(api.get(f"/v1/probes/{probe}/directions"))


def with_metadata(content, **changes):
    header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    return save(load(content), header["__metadata__"] | changes)


@pytest.mark.parametrize(
    ("spoil", "code"),
    [
        (lambda content: content[:-100], "probe_file_damaged"),
        (
            lambda content: content[:-99] + bytes([content[-99] ^ 1]) + content[-98:],
            "probe_file_damaged",
        ),
        (lambda content: b"", "probe_file_damaged"),
        (lambda content: with_metadata(content, card="{}"), "probe_file_damaged"),
        (lambda content: with_metadata(content, format_version="4"), "probe_format_newer"),
        (lambda content: save(load(content)), "not_a_probe_file"),
    ],
    ids=["cut short", "one bit", "empty", "another card", "newer", "plain tensors"],
)
def test_a_spoiled_file_is_refused_by_name(api, probe, spoil, code):
    assert error_of(send(api, spoil(export(api, probe))), 422)["code"] == code


def test_weights_that_do_not_match_their_card_are_named_when_scored(api, probe, tmp_path):
    (path := tmp_path / "probe").write_bytes(export(api, probe))
    stored = probe_file.read(path)
    card = stored.card | {"labels": [*stored.card["labels"], "mango"]}
    forged = probe_file.write(stored._replace(card=card, directions=None))
    imported = ok(send(api, forged), 201)["id"]
    assert error_of(api.try_score(imported, ["warm"]), 409)["code"] == "probe_damaged"
    assert api.predict(probe, ["warm"])[0]["probe"] == probe


def test_a_probe_of_another_model_is_refused_with_both_named(embedded, guarded):
    probe = embedded.api.train_probe(model=embedded.models[1])
    error = error_of(send(guarded.api, export(embedded.api, probe)), 422)
    assert error["code"] == "model_mismatch"
    for model in ok(embedded.api.get("/v1/models"))["data"][:2]:
        assert model["revision"] in error["message"]
