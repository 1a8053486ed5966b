"""Splits and refusals where a row has several labels."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planning.plans import make_plan
from probeserve.errors import InvalidInput
from schemas.rows import RowFacts
from schemas.training import TrainRequest


def plan_of(labels, **request):
    rows = [RowFacts(None, None, None, str(at), labels=own) for at, own in enumerate(labels)]
    return make_plan(TrainRequest(dataset="made up", **request), rows, [], max_classes=20)


@given(st.integers(0, 10_000))
def test_a_category_of_a_few_rows_stands_on_both_sides(seed):
    generator = random.Random(seed)
    labels = [["common"] * (generator.random() < 0.3) for _ in range(200)]
    for category, count in zip("abcd", (3, 4, 5, 12), strict=True):
        for at in generator.sample(range(60), count):  # so that they often share a row
            labels[at].append(category)
    plan = plan_of(labels, seed=seed)
    in_test, in_training = (plan.answers[rows].sum(0) for rows in (plan.test, plan.train))
    assert (plan.left_out, in_test.min() >= 1, in_training.min() >= 2) == ([], True, True)
    assert 38 <= len(plan.test) <= 42
    for fold in plan.folds(seed):
        assert (plan.answers[fold].sum(0) < in_training).all()


def test_two_rows_are_kept_for_training_and_one_is_left_out():
    plan = plan_of([["one"], ["two"], ["two"], *[[]] * 30])
    assert (plan.head.labels, plan.left_out, plan.answers[plan.train].sum()) == (
        ["two"],
        ["one"],
        2,
    )


@pytest.mark.parametrize(
    ("labels", "request_", "told"),
    [
        ([{"a": True}, {}] * 10, {}, "'a' has 8 and 0"),
        ([[]] * 20, {}, "no row names one"),
        ([["a"], []] * 10, {"task": "classification"}, "needs one label.*set task='multi_label'"),
        ([["a"], []] * 10, {"positive_label": "a"}, "flags every category"),
        ([["a"], ["b"]] * 10, {"purpose": "monitor"}, "some that have no category"),
        ([["a"], []] * 10, {"target_fpr": 0.1, "recipe": "fixed"}, "rows that are not 'a'"),
        ([[str(at)] for at in range(21)], {}, "the limit is 20"),
    ],
)
def test_what_cannot_be_trained_is_refused_with_its_cause(labels, request_, told):
    with pytest.raises(InvalidInput, match=told):
        plan_of(labels, **request_)
