"""The default job on a model deep enough for extra layers, its controls, and its advice."""

import random
from types import SimpleNamespace

import pytest

from probeserve.errors import Conflict
from probeserve.probes import directions
from schemas.training import TrainRequest
from store import jobs
from tests.support.api import make_rows
from tests.support.models import save_tiny_model
from workers.activations import cache
from workers.scoring import disk_cache
from workers.training import held_out

THE_POSTS = ["mean", "quadratic", "covariance"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_tiny_model("llama", tmp_path_factory.mktemp("deep"), num_hidden_layers=8)


def fitted(job):
    return [(p.method, p.layers[0]) for p in job.result.probes if p.method != "blend"]


def codes(job):
    return {warning.code for warning in job.warnings}


def test_it_adds_to_the_three_probes_and_changes_none_of_them(worker):
    forward, passes = worker.model.forward, []

    def counting(windows, layers):
        passes.extend(windows)
        return forward(windows, layers)

    counting.max_padding, worker.model.forward = None, counting
    default, plain = worker.train(None), worker.train(THE_POSTS)
    assert len(passes) == 30
    assert fitted(default) == fitted(plain) + [("attention", layer) for layer in (4, 2, 5)]
    for new, old in zip(default.result.probes, plain.result.probes, strict=False):
        assert worker.stored(new.id).weights == worker.stored(old.id).weights
    assert default.result.verdicts == plain.result.verdicts
    assert all(
        default.request.specs[p.spec_index].method == p.method for p in default.result.probes
    )

    blend = worker.stored(default.result.probes[-1].id)
    assert blend.card["capabilities"] == {"explain": True, "directions": True}
    for layer in blend.card["layers"]:
        found = directions.from_bytes(blend.directions, blend.card, layer=layer)
        assert (found["layer"], len(found["directions"][0]["vector"])) == (layer, 32)


def test_test_rows_choose_nothing(worker):
    def weights(test_rows):
        job = worker.train(None, make_rows(30) + [row | {"split": "test"} for row in test_rows])
        ids = [probe.id for probe in job.result.probes]
        advice = job.result.recommendation
        return (
            worker.stored(ids[-1]).weights,
            ids.index(advice.probe),
            ids.index(advice.cheapest_probe),
        )

    swapped = [
        row | {"label": {"zebra": "apple", "apple": "zebra"}[row["label"]]}
        for row in make_rows(10, seed=2)
    ]
    assert weights(make_rows(10, seed=1)) == weights(swapped)


@pytest.mark.parametrize("lack", ["cap", "disk", "memory", "fits"])
def test_extras_that_do_not_fit_are_left_out_with_a_warning(worker, monkeypatch, lack):
    if lack == "disk":
        room = SimpleNamespace(free=(64 << 20) + 1_200_000)
        monkeypatch.setattr(cache.shutil, "disk_usage", lambda _: room)
    settings = {"cap": {"cache_mb": 1}, "memory": {"fit_memory_mb": 7}, "fits": {"max_fits": 3}}
    job = worker.train(None, make_rows(60), settings=settings.get(lack, {}))
    assert "extras_left_out" in codes(job)
    more = ["attention", "blend"] if lack in ("cap", "disk") else []
    assert [(p.method, p.layers) for p in job.result.probes] == [(m, [4]) for m in THE_POSTS + more]


def test_with_shuffled_labels_nothing_is_found(worker):
    rows = make_rows(300)
    labels = random.Random(0).sample([row["label"] for row in rows], len(rows))
    result = worker.train(
        None, [r | {"label": x} for r, x in zip(rows, labels, strict=True)]
    ).result
    assert result.recommendation.message.startswith("Nothing was found.")
    assert (result.recommendation.finding, result.suspect_rows) == ("nothing", [])


def test_a_probe_must_beat_the_words_to_have_shown_anything(worker):
    """In the second task both classes have the same words, in another order."""
    by_words = worker.train(["mean"], make_rows(200), layers=[0, 4]).result
    assert by_words.recommendation.finding == "surface"
    assert "nothing about the model" in by_words.recommendation.message
    endings = [" cold warm", " warm cold"]
    rows = [{"text": f"{at}{endings[at % 2]}", "label": at % 2} for at in range(200)]
    by_order = worker.train(["last"], rows, layers=[6, 0, 3], select_by="accuracy").result
    assert by_order.recommendation.finding == "found"
    assert by_order.recommendation.cheapest_probe == by_order.probes[1].id != by_order.best_probe


def test_controls_fall_to_chance_and_train_on_fewer_rows(worker):
    job = worker.train(
        ["mean", "blend"], make_rows(200), controls=["shuffled_labels", "learning_curve"]
    )
    for probe in job.result.probes:
        own = [control for control in job.result.controls if control.probe == probe.id]
        assert [control.num_rows for control in own] == [160, 20, 40, 80]
        shuffled, *curve = (control.test.metrics["accuracy"].value for control in own)
        assert shuffled < 0.7 < min(curve)
    assert "controls_left_out" in codes(
        worker.train(["mean"], make_rows(10), controls=["learning_curve"])
    )


def test_a_blend_keeps_the_units_of_a_regression_far_from_zero(worker):
    rows = [row | {"label": 1e9 + 10 * (at % 2) + at % 3} for at, row in enumerate(make_rows(80))]
    rows[7] |= {"label": rows[7]["label"] - 30, "split": "train"}
    job = worker.train(["mean", "blend"], rows, task="regression", num_seeds=2)
    blend = job.result.probes[-1].id
    tested = [row for row in worker.rows_of(job) if row["split"] == "test"]
    _, scored = worker.score(blend, [rows[row["index"]] for row in tested])
    values = [[row["predictions"][blend]["value"] - 1e9 for row in own] for own in (tested, scored)]
    assert values[0] == pytest.approx(values[1], abs=1e-3)
    assert max(values[0]) - min(values[0]) > 5
    assert job.result.suspect_rows[0].index == 7


def test_too_many_held_out_predictions_keep_the_best_probes_test_rows(worker, monkeypatch):
    monkeypatch.setattr(held_out, "_MOST_BYTES", 2000)
    job = worker.train(["mean", "last"])
    rows = worker.rows_of(job)
    assert "held_out_rows_cut" in codes(job)
    assert {key for row in rows for key in row["predictions"]} == {job.result.best_probe}
    assert sum(row["split"] == "test" for row in rows) == 6 < len(rows) < 30


@pytest.mark.parametrize("method", ["mean", "last", "attention", "blend"])
def test_a_scoring_job_reads_cached_activations_and_scores_the_same(worker, method):
    rows = make_rows(20, length=12)
    job = worker.train([method], rows, layers=[2, 3], max_tokens=8, overflow="window")
    probe, fresh = job.result.probes[-1].id, make_rows(150, seed=3, length=12)
    assert worker.score(probe, rows)[0].result.num_cached_tokens == job.result.extraction.num_tokens

    # The first is too large for its cache, the second fills it, and the third reads it.
    runs = [worker.score(probe, fresh, cache_mb=size) for size in (1, 100, 100)]
    total = sum(row["num_tokens"] for row in runs[0][1])
    assert [job.result.num_cached_tokens for job, _ in runs] == [0, 0, total]
    afresh, *cached = (
        [r["predictions"][probe]["probabilities"]["zebra"] for r in own] for _, own in runs
    )
    assert cached == [pytest.approx(afresh, abs=1e-4)] * 2


def test_a_retry_across_the_upgrade_finds_the_job_that_had_no_extras(worker):
    job = worker.train(THE_POSTS)
    retried = TrainRequest(dataset=job.request.dataset, model=job.request.model)
    with worker.database() as session:
        record = jobs.get(session, job.id)
        record.idempotency_key = "key"
        with pytest.raises(Conflict):
            jobs.find_repeated(session, "key", retried)
        newer = ("extras", "controls", "purpose", "promote")
        record.request = {name: x for name, x in record.request.items() if name not in newer}
        assert jobs.find_repeated(session, "key", retried) is record


def test_a_long_scoring_job_reads_the_cache_and_adds_nothing(worker, monkeypatch):
    monkeypatch.setattr(disk_cache, "_MOST_ROWS_KEPT", 30)
    job = worker.train(["mean"], known := make_rows(20))
    runs = [worker.score(job.result.best_probe, known + make_rows(20, seed=3)) for _ in range(2)]
    num_known = job.result.extraction.num_tokens
    assert [scored.result.num_cached_tokens for scored, _ in runs] == [num_known] * 2
