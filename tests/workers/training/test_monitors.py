"""A monitor's job learns nothing from test rows, and nothing crosses its folds."""

import pytest

from tests.support.needles import monitor_rows
from tests.support.templates import TEMPLATES
from workers.training.haystacks import HaystackMaker
from workers.training.monitors import Monitoring

MONITOR = {"purpose": "monitor", "positive_label": "bad", "layers": [1]}


def marked(split, count, seed):
    return [row | {"split": split} for row in monitor_rows(count, seed)]


@pytest.mark.parametrize("validation", [[], marked("validation", 15, 1)], ids=["folds", "marked"])
def test_a_haystack_stays_within_its_fold(worker, monkeypatch, validation):
    seen, inside, make, start = [], {}, HaystackMaker._haystack, Monitoring.__init__

    def noting(self, rows, *more):
        made = make(self, rows, *more)
        inside[made.text] = set(rows)
        return made

    monkeypatch.setattr(HaystackMaker, "_haystack", noting)
    monkeypatch.setattr(Monitoring, "__init__", lambda s, *a: seen.append(s) or start(s, *a))
    job = worker.train(["mean"], monitor_rows(45) + validation, **MONITOR)
    (monitoring,), plan = seen, seen[0]._plan
    parts = [monitoring.train, monitoring.validation] if validation else monitoring.folds(0)
    for part in parts:
        haystacks = [inside[text] for text in part if text >= len(plan.rows)]
        assert len(haystacks) > 1
        assert set().union(*haystacks) <= set(part)
    assert job.result.probes[0].long_validation.num_rows > 5


def test_other_test_rows_give_the_same_probe(worker):
    jobs = [
        worker.train(["rolling"], monitor_rows(30) + marked("test", count, 2), **MONITOR)
        for count in (6, 12)
    ]
    first, second = (worker.stored(job.result.best_probe) for job in jobs)
    assert (first.weights, first.card["threshold"]) == (second.weights, second.card["threshold"])


def test_a_monitor_told_to_cut_is_shown_to_miss_what_it_cuts(worker):
    job = worker.train(["rolling"], monitor_rows(60), overflow="truncate", **MONITOR)
    recalls = [at.test.metrics["recall"].value for at in job.result.by_length]
    assert (recalls[0], recalls[-1] <= 0.5) == (1, True)
    assert "threshold_depends_on_length" in {warning.code for warning in job.warnings}


@pytest.mark.parametrize(
    ("method", "overflow", "can_fall"),
    [("rolling", "window", False), ("rolling", "keep_end", True), ("mean", "window", True)],
)
def test_a_monitor_whose_score_can_fall_says_so(worker, method, overflow, can_fall):
    job = worker.train([method], monitor_rows(30), overflow=overflow, **MONITOR)
    assert ("score_can_fall" in {warning.code for warning in job.warnings}) == can_fall


def test_conversations_that_the_template_will_not_join_are_said_to_stay_apart(worker):
    worker.model.encoder._tokenizer.chat_template = TEMPLATES["alternates"]
    rows = [
        {"messages": [{"role": "user", "content": r.pop("text")}], **r} for r in monitor_rows(45)
    ]
    job = worker.train(["mean"], rows, **MONITOR)
    assert "rows_not_buried" in {warning.code for warning in job.warnings}
    assert len(job.result.by_length) == 3
