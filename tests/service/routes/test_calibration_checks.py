"""What a calibration refuses, and what it and a scoring job say of rows that they cannot check."""

import pytest

from probeserve.probes import file as probe_file
from tests.support.api import error_of, make_rows, ok
from tests.support.categories import category_rows
from tests.support.deployments import in_one_mode
from tests.support.pauses import start_calibration

pytestmark = in_one_mode
ROLLING = {"specs": [{"method": "rolling"}], "layers": [0]}
THREE = ("zebra", "apple", "mango")


def refusal(api, probe, label):
    body = {"probe": probe, "positive_label": label, "threshold": 0.5}
    return error_of(api.post("/v1/jobs/calibrate", json=body), 422)


def test_a_rolling_probe_is_calibrated_only_if_trained_with_the_label(api):
    probe = api.train_probe(make_rows(30), **ROLLING)
    for label in ("zebra", "apple"):
        error = refusal(api, probe, label)
        assert (error["code"], error["field"]) == ("positive_label_untrained", "probe")
        assert error["advice"] == [{"option": "positive_label", "value": label}]
    api.finished(
        start_calibration(api, api.train_probe(category_rows(30), **ROLLING), positive_label="rude")
    )


@pytest.mark.parametrize("labels", [THREE[:2], THREE])
def test_nor_for_a_label_that_it_does_not_take_the_maximum_for(api, labels, tmp_path):
    """As one that an earlier release calibrated, whose card has a label that its weights lack."""
    probe = api.train_probe(make_rows(30, labels), positive_label="apple", **ROLLING)
    api.finished(start_calibration(api, probe, positive_label="apple"))
    (path := tmp_path / "probe").write_bytes(api.get(f"/v1/probes/{probe}/export").content)
    stored = probe_file.read(path)
    threshold = {"value": 0.5, "label": "zebra", "target_fpr": None, "num_negatives": 0}
    card = stored.card | {"positive_label": "zebra", "threshold": threshold}
    file = probe_file.write(stored._replace(card=card))
    mislabelled = ok(api.post("/v1/probes/import", files={"file": file}), 201)["id"]
    assert refusal(api, mislabelled, None)["code"] == "positive_label_untrained"
    (result,) = ok(api.try_score(mislabelled, ["warm"]))["results"]
    assert [warning["code"] for warning in result["warnings"]] == ["positive_label_untrained"]
    ok(api.post("/v1/moderations", json={"model": probe, "input": "warm"}))
    refused = api.post("/v1/moderations", json={"model": mislabelled, "input": "warm"})
    assert error_of(refused, 422)["code"] == "positive_label_untrained"


def test_a_higher_threshold_that_loses_recall_is_worse(api):
    def offer(rows, **options):
        traffic = api.upload([{"text": row["text"]} for row in rows])
        job = start_calibration(
            api, probe, dataset=traffic, target_fpr=0.1, alias="kept", **options
        )
        return api.finished(job)["result"]["promotion"]

    probe, rows = api.train_probe(layers=[0], positive_label="zebra"), make_rows(80, seed=1)
    harmless = [row for row in rows if row["label"] == "apple"]
    offer(harmless)
    assert offer(harmless[2:], promote="if_not_worse")["moved"]
    polluted = offer(rows, promote="if_not_worse")
    assert (polluted["moved"], "'zebra', it catches" in polluted["reason"]) == (False, True)


def test_thresholds_that_were_set_for_other_roles_are_named(api):
    probe = api.train_probe(category_rows(30), layers=[0], target_fpr=0.2)
    job = api.finished(start_calibration(api, probe, positive_label="rude", roles=["user"]))
    assert [w["code"] for w in job["warnings"] if "'warm'" in w["message"]] == ["thresholds_stale"]


def test_jobs_say_when_overlap_with_a_deleted_parent_cannot_be_checked(api):
    parent = api.upload(make_rows())
    probe = api.train_probe(dataset=parent, layers=[0], alias="orphaned")
    revised = ok(api.post(f"/v1/datasets/{parent}/revise", json={"remove": [0]}), 201)["id"]

    def said():
        scoring = ok(
            api.post("/v1/jobs/score", json={"probes": [probe], "datasets": [revised]}), 202
        )
        both = scoring["id"], start_calibration(api, probe, dataset=revised, target_fpr=0.2)
        return [w["code"] for job in both for w in api.finished(job)["warnings"]]

    assert said() == ["training_overlap"] * 2
    ok(api.delete(f"/v1/datasets/{parent}"), 204)
    assert said() == ["overlap_unchecked"] * 2
    again = api.train(dataset=revised, layers=[0], alias="orphaned", promote="if_not_worse")
    assert "may have learned some" in again["result"]["promotion"]["reason"]
