"""Splitting several data sets, and holding each one out."""

import pytest

from planning.controls import control_plans, count_controls
from planning.plans import make_plan
from schemas.rows import LineageEntry, Part, RowFacts
from schemas.training import TrainRequest
from workers.training.datasets import dataset_warnings


def facts(prefix, count=40, labels="ab", **fields):
    rows = (RowFacts(labels[at % len(labels)], None, None, f"{prefix}{at}") for at in range(count))
    return [row._replace(**fields) for row in rows]


def planned(*datasets, lineages=None, **request):
    rows, parts = [], []
    for at, own in enumerate(datasets):
        parts.append(
            Part(f"datasets[{at}]", f"d{at}", None, range(len(rows), len(rows) + len(own)))
        )
        rows += own
    request = TrainRequest(datasets=[part.id for part in parts], **request)
    return request, make_plan(request, rows, [], parts, lineages, max_classes=10)


def texts(plan, rows):
    return {plan.rows[at].fingerprint for at in rows}


def codes(*datasets):
    return [found.code for found in dataset_warnings(planned(*datasets)[1])]


def test_each_data_set_keeps_the_test_rows_that_it_has_alone():
    marked = facts("m") + facts("t", 4, split="test")
    datasets = [facts("x"), marked, facts("y", 25)]
    alone = [planned(own)[1] for own in datasets]
    _, plan = planned(*datasets)
    assert texts(plan, plan.test) == set().union(*(texts(one, one.test) for one in alone))


def test_a_revision_keeps_its_split_among_other_data_sets():
    first, second = facts("x"), facts("y")
    _, before = planned(first, second)
    lineage = [LineageEntry(row, is_kept=at >= 7) for at, row in enumerate(second)]
    _, after = planned(first, second[7:], lineages={"d1": lineage})
    assert texts(after, after.test) == texts(before, before.test) - {f"y{at}" for at in range(7)}


def linked_datasets():
    """Row i of the second is tied to row i of the first: by text, by group, or by a chain."""
    first = [row._replace(group=f"g{at}") for at, row in enumerate(facts("x", 60))]
    second = facts("x", 10) + [r._replace(fingerprint=f"y{r.group}") for r in first[10:20]]
    second += [row._replace(group=f"h{at}") for at, row in enumerate(first[20:30])]
    chained = [row._replace(fingerprint=f"z{row.group}") for row in second[20:]]
    ties = [*range(60), *range(30), *range(20, 30), *range(100, 130)]
    return first, second + chained + facts("own", 30), ties


@pytest.mark.parametrize("seed", range(3))
def test_nothing_shared_crosses_the_split_or_enters_a_held_out_fit(seed):
    first, second, ties = linked_datasets()
    request, plan = planned(first, second, seed=seed, controls=["held_out_dataset"])
    controls, left_out = control_plans(request, plan)
    assert (len(controls), left_out) == (count_controls(request), [])
    for one in (plan, *(control.plan for control in controls)):
        assert not {ties[at] for at in one.train} & {ties[at] for at in one.test + one.overlap}
    assert plan.withheld
    assert {ties[at] for at in plan.withheld} <= {ties[at] for at in plan.test}
    assert [one.plan.test for one in controls] == [list(range(60)), list(range(60, 130))]
    assert [found.code for found in dataset_warnings(plan)] == ["rows_withheld"]


def categories(prefix, *kinds):
    return [
        row._replace(label=None, labels=kinds[at % len(kinds)])
        for at, row in enumerate(facts(prefix))
    ]


@pytest.mark.parametrize(
    ("datasets", "lost"),
    [
        ([facts("x"), facts("y", labels="a")], "class 'b' has 0"),
        ([categories("x", ["p"], ["q"], []), categories("y", ["p"], [])], "['q']"),
        ([categories("x", ["p"], []), categories("y", [])], "'p' has 0"),
    ],
)
def test_a_data_set_that_alone_has_a_label_is_not_held_out(datasets, lost):
    request, plan = planned(*datasets, controls=["held_out_dataset"])
    (control,), (warning,) = control_plans(request, plan)
    assert control.held_out.id == "d1"
    assert warning.message.startswith("d0 cannot be held out")
    assert lost in warning.message
    assert codes(*datasets) == ["one_class_dataset"]


def test_what_differs_between_data_sets_is_warned_of():
    assert codes(facts("x"), facts("y")) == []
    assert codes(facts("x"), facts("y", labels="AB")) == ["dataset_lacks_classes"] * 2
    assert "conflicting_labels" in codes(facts("x"), facts("x", labels="ba"))
    assert "conflicting_labels" not in codes(facts("x"), facts("x"))
    assert "conflicting_labels" in codes(categories("x", ["p"], []), categories("x", [], ["p"]))
    marked = facts("x") + facts("v", 8, split="validation")
    assert codes(marked, facts("y")) == ["validation_partial"]
