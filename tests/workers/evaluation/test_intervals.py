"""How often an interval holds the truth, on made-up probes whose truth is known."""

import numpy as np
import pytest
from scipy import stats

from probeserve.probes.heads.categories import Categories
from probeserve.probes.heads.classes import TwoClasses
from workers.evaluation.bootstrap import compare, measure
from workers.evaluation.heads.base import Flags
from workers.evaluation.heads.categories import CategoryPredictions
from workers.evaluation.heads.classes import TwoClassPredictions
from workers.evaluation.intervals import percentiles, wilson

TRIALS = 200  # a rate of .95 then comes out above .91 in 99 runs of 100
LAYOUTS = {
    "rows": [1] * 100,
    "groups": [10] * 40,
    "few groups": [10] * 6,
    "uneven groups": [30] * 3 + [2] * 30,
}


class OnlyAccuracy(TwoClasses):
    metrics = ("accuracy",)


def probe(generator, clusters, accuracy):
    """The rows of a cluster are nearly all right, or nearly all wrong, together."""
    luck = 0.95 * generator.normal(size=clusters.max() + 1)[clusters]
    luck += (1 - 0.95**2) ** 0.5 * generator.normal(size=len(clusters))
    chance = np.where(luck < stats.norm.ppf(accuracy), 0.8, 0.2)
    outputs = np.log(np.stack([chance, 1 - chance], 1))
    return TwoClassPredictions(
        OnlyAccuracy(["a", "b"]), np.zeros(len(clusters), dtype=int), outputs
    )


def coverage(sizes, accuracy, sees_groups=True):
    """Of one probe's accuracy, and of the difference of two that are equally good."""
    generator, clusters = np.random.default_rng(0), np.repeat(range(len(sizes)), sizes)
    resampled, held = clusters if sees_groups else np.arange(len(clusters)), []
    for _ in range(TRIALS):
        a, b = (measure([probe(generator, clusters, accuracy)], resampled) for _ in range(2))
        low, high = a.evaluation.metrics["accuracy"].interval
        least, most = compare("a", a, "b", b, "accuracy").interval
        held.append((low <= accuracy <= high, least <= 0 <= most))
    return np.mean(held, axis=0)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_intervals_cover_at_their_rate(layout):
    alone, paired = coverage(LAYOUTS[layout], 0.8)
    assert min(alone, paired) >= 0.91
    if layout in ("rows", "groups"):
        assert max(alone, paired) < 0.995  # and not by being wide


def test_resampling_rows_in_place_of_groups_would_show():
    assert coverage(LAYOUTS["groups"], 0.8, sees_groups=False).max() < 0.7


@pytest.mark.parametrize("layout", ["rows", "groups"])
def test_a_probe_that_is_nearly_always_right_is_covered_too(layout):
    assert coverage(LAYOUTS[layout], 0.985)[0] >= 0.91


def test_no_false_positive_among_a_few_negatives_proves_little():
    targets = np.array([0] * 20 + [1] * 500)
    outputs = np.log(0.1 + 0.8 * np.eye(2)[targets])
    flagged = TwoClassPredictions(
        TwoClasses(["a", "b"]), targets, outputs, Flags(["b"], targets[:, None] == 1)
    )
    found = measure([flagged], np.arange(520)).evaluation.metrics
    expected = stats.binomtest(0, 20).proportion_ci(method="wilson")
    assert found["fpr"].interval == pytest.approx(tuple(expected), abs=1e-4)
    assert found["recall"].interval[0] > 0.99


@pytest.mark.parametrize("count", [2, 3, 7, 15, 100, 5000])
def test_the_parts_against_scipy(count):
    expected = stats.binomtest(1, count).proportion_ci(method="wilson")
    assert wilson(1 / count, count) == pytest.approx(tuple(expected), abs=1e-4)
    normal = stats.norm.ppf(np.linspace(0, 1, 100_001)[1:-1])
    half = stats.t.ppf(0.975, count - 1) * (count / (count - 1)) ** 0.5
    assert percentiles(normal, count) == pytest.approx((-half, half), rel=0.001)


def rare_probe(generator, positives, separation, cut):
    """Of 60 rows, so many have each category, and their log-odds are `separation` higher."""
    targets = np.stack([generator.permutation(60) < count for count in positives], 1).astype(int)
    return targets, generator.normal(size=targets.shape) + separation * targets - cut


def true_f1(share, recall, fpr):
    return 2 * share * recall / (share * recall + share + (1 - share) * fpr)


def test_intervals_cover_where_a_class_or_a_category_has_two_rows():
    generator, positives, held = np.random.default_rng(0), np.array([2, 20]), []
    recall, fpr, auroc = stats.norm.sf(0.2), stats.norm.sf(2.2), stats.norm.cdf(2 / 2**0.5)
    f1 = true_f1(positives / 60, recall, fpr)
    f1_of_the_rest = true_f1(58 / 60, 1 - fpr, 1 - recall)
    names = ["rare", "common"]
    for _ in range(100):  # a rate of .95 then comes out above .89 in 99 runs of 100
        targets, odds = rare_probe(generator, positives, separation=2, cut=2.2)
        categories = CategoryPredictions(Categories(names), targets, odds, Flags(names, odds > 0))
        logs = -np.logaddexp(0, odds[:, :1] * [1, -1])
        classes = TwoClassPredictions(TwoClasses(["rest", "rare"]), targets[:, 0], logs)
        several, two = (measure([p], np.arange(60)).evaluation for p in (categories, classes))
        truths = [
            (several.by_label["rare"].metrics["f1"], f1[0]),
            (several.by_label["rare"].metrics["auroc"], auroc),
            (several.metrics["macro_f1"], f1.mean()),
            (several.metrics["recall"], recall),
            (two.metrics["macro_f1"], (f1[0] + f1_of_the_rest) / 2),
            (two.metrics["auroc"], auroc),
        ]
        held.append([found.interval[0] <= truth <= found.interval[1] for found, truth in truths])
    assert np.mean(held, axis=0).min() >= 0.9


def test_two_missed_positives_allow_the_f1_that_their_recall_allows():
    targets, odds = np.array([[1]] * 2 + [[0]] * 34), np.full((36, 1), -3.0)
    missed = CategoryPredictions(Categories(["a"]), targets, odds, Flags(["a"], odds > 0))
    found = measure([missed], np.arange(36)).evaluation.by_label["a"].metrics
    recall = found["recall"].interval[1]
    assert found["f1"].interval == pytest.approx((0, 2 * recall / (1 + recall)))
