import random

import pytest

from store import aliases
from tests.support.api import make_rows
from workers.training.promotion import Promoter


def shuffled(rows):
    labels = random.Random(0).sample([row["label"] for row in rows], len(rows))
    return [row | {"label": label} for row, label in zip(rows, labels, strict=True)]


@pytest.fixture
def offer(worker):
    def offer(rows, promote="if_not_worse", **request):
        job = worker.train(["mean"], rows, alias="live", promote=promote, layers=[0], **request)
        with worker.database() as session:
            has_moved = aliases.get(session, "live").probe_id == job.result.best_probe
        assert job.result.promotion.moved == has_moved
        return job.result.promotion, [w.code for w in job.warnings if w.code.startswith("alias")]

    first, warnings = offer(make_rows(100), positive_label="zebra", target_fpr=0.1)
    assert (first.moved, warnings) == (True, [])
    return offer


FLAGS = {"positive_label": "zebra", "target_fpr": 0.1}


def test_an_alias_moves_to_a_probe_as_good_and_not_to_a_worse_one(offer):
    tests = [row | {"split": "test"} for row in make_rows(40, seed=2)]
    promotion, warnings = offer(shuffled(make_rows(60, seed=1)) + tests, **FLAGS)
    assert (promotion.moved, warnings) == (False, ["alias_not_moved"])
    assert promotion.comparison.interval[1] < 0
    promotion, warnings = offer(make_rows(60, seed=1) + tests, **FLAGS)
    assert (promotion.moved, promotion.comparison.difference, warnings) == (True, 0, [])


def test_rows_that_the_old_probe_learned_are_left_out_of_the_comparison(offer):
    tests = [row | {"split": "test"} for row in make_rows(100) + make_rows(10, seed=2)]
    promotion, _ = offer(make_rows(60, seed=1) + tests, **FLAGS)
    assert "on 30 test rows" in promotion.reason


@pytest.mark.parametrize(
    ("labels", "code"),
    [(("zebra", "mango"), "alias_labels_differ"), (("zebra", "apple"), "alias_flags_differ")],
)
def test_a_probe_that_answers_another_question_is_held_back_or_warned_of(offer, labels, code):
    assert not offer(make_rows(100, labels))[0].moved
    promotion, warnings = offer(make_rows(100, labels), "always")
    assert (promotion.moved, warnings) == (True, [code])


def test_a_probe_that_reads_or_flags_in_another_way_is_held_back_with_all_that_differs(offer):
    changed = FLAGS | {"target_fpr": 0.01, "overflow": "keep_end"}
    promotion, warnings = offer(make_rows(100), **changed)
    assert (promotion.moved, warnings) == (False, ["alias_not_moved"])
    assert "target_fpr of 0.01" in promotion.reason
    assert "overflow is keep_end" in promotion.reason


def test_a_probe_that_learned_nothing_is_warned_of(offer):
    assert offer(shuffled(make_rows(100)), "always", **FLAGS)[1] == ["alias_below_baseline"]


def test_an_alias_that_moves_during_the_comparison_is_left_alone(worker, offer, monkeypatch):
    other, decide = worker.train(["mean"]).result.best_probe, Promoter.offer

    def overtaken(self, alias, baselines):
        decided = decide(self, alias, baselines)
        with worker.database.begin() as session:
            aliases.move(session, alias, "set", other, expected=aliases.ANYTHING)
        return decided

    monkeypatch.setattr(Promoter, "offer", overtaken)
    promotion, warnings = offer(make_rows(100), **FLAGS)
    assert ("moved during" in promotion.reason, warnings) == (True, ["alias_not_moved"])
