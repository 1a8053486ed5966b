import numpy as np
import pytest
from scipy.stats import binomtest

from schemas.decisions import Calibrated
from service.guarding.drift import drift_of, rate_interval

CALIBRATED = Calibrated(rate=0.01, usual=(0.005, 0.02))


@pytest.mark.parametrize(("hits", "count"), [(0, 1), (0, 50), (3, 50), (50, 50), (900, 100_000)])
def test_the_interval_is_the_exact_binomial_one(hits, count):
    assert rate_interval(hits, count) == pytest.approx(binomtest(hits, count).proportion_ci())


@pytest.mark.parametrize(
    ("rate", "count", "expected"),
    [(0.01, 30, None), (0.015, 10**6, None), (0.1, 500, "above"), (0.0005, 10_000, "below")],
)
def test_only_a_clear_difference_is_drift(rate, count, expected):
    draws = np.random.default_rng(0).binomial(count, rate, 500)
    assert np.mean([drift_of(hits, count, CALIBRATED) == expected for hits in draws]) > 0.99
