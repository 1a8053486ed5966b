"""How often an interval holds the truth, on made-up probes whose truth is known."""

import numpy as np
import pytest
from scipy import stats

from probeserve.probes.heads.classes import TwoClasses
from workers.evaluation.bootstrap import compare, measure
from workers.evaluation.heads.base import Flags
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
