"""Wherever the recommendation says "clearly", it shows the paired interval that decided."""

import re

import numpy as np
import pytest

from probeserve.probes.heads.classes import TwoClasses
from workers.evaluation.bootstrap import compare, measure
from workers.evaluation.heads.classes import TwoClassPredictions
from workers.evaluation.recommendations import Candidate, Elsewhere, recommend

TARGETS = np.arange(100) % 2
NOWHERE = Elsewhere(has_test_dataset=False, held_out={})
DIFFERENCE = re.compile(r"clearly .*? the difference in ([\w ]+) is (\S+) \((\S+) to (\S+)\)")


def measured(odds):
    logs = -np.logaddexp(0, odds[:, None] * [1, -1])
    return measure([TwoClassPredictions(TwoClasses(["a", "b"]), TARGETS, logs)], np.arange(100))


def wrong_on(count):
    return measured(np.where(np.arange(100) < count, -2.0, 2.0) * (2 * TARGETS - 1))


def shown(match):
    return match[0], pytest.approx(list(map(float, match[1:])), abs=5e-4)


def paired(a, b, metric):
    found = compare("a", a, "b", b, metric)
    return [found.difference, *found.interval]


@pytest.mark.parametrize(
    ("num_wrong", "finding", "rival"),
    [
        (4, "found", "bag_of_words"),
        (10, "surface", "bag_of_words"),
        (48, "nothing", "majority_class"),
    ],
)
def test_the_finding_shows_the_difference_from_the_baseline(num_wrong, finding, rival):
    baselines = {"majority_class": measured(np.zeros(100)), "bag_of_words": wrong_on(12)}
    test = wrong_on(num_wrong)
    best = Candidate("best", "mean", [2], 1, None, test, "")
    found = recommend(best, [best], baselines, "log_loss", "accuracy", NOWHERE)
    assert found.finding == finding
    (match,) = DIFFERENCE.findall(found.message)
    assert shown(match) == ("accuracy", paired(test, baselines[rival], "accuracy"))


def test_the_cheapest_probe_shows_its_difference_on_validation_data():
    baselines = {"majority_class": measured(np.zeros(100)), "bag_of_words": wrong_on(30)}
    best = Candidate("best", "mean", [2], 1, wrong_on(4), wrong_on(4), "")
    cheap = Candidate("cheap", "mean", [1], 1, wrong_on(5), wrong_on(9), "")
    message = recommend(best, [best, cheap], baselines, "log_loss", "accuracy", NOWHERE).message
    _, match = DIFFERENCE.findall(message)
    assert shown(match) == ("log loss", paired(cheap.validation, best.validation, "log_loss"))
