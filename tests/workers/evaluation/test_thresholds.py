import numpy as np
import pytest

from workers.evaluation.thresholds import expected_rate, rate_interval, value_for


@pytest.mark.parametrize(
    ("count", "copies", "rate"), [(400, 1, 0.05), (30, 1, 0.01), (60, 5, 0.05)]
)
def test_the_interval_holds_the_rate_that_a_threshold_reaches(count, copies, rate):
    """Scores are uniform, so a threshold's true rate is what lies above it."""
    generator, held, errors = np.random.default_rng(0), [], []
    clusters = np.arange(count).repeat(copies)
    for _ in range(100):
        negatives = generator.random(count)[clusters]
        value = value_for(negatives, rate)
        low, high = rate_interval(negatives, clusters, value)
        held.append(low <= 1 - value <= high)
        errors.append(expected_rate(negatives, clusters, value) - (1 - value))
    assert 0.9 <= np.mean(held) < 1
    assert abs(np.mean(errors)) < 0.015


def test_rounding_flags_none_of_the_negatives_that_tie_at_the_threshold():
    negatives = np.array([0.02] * 97 + [0.1, 0.2, 0.3])
    value = value_for(negatives, 0.05)
    assert ((negatives * (1 + 1e-5) > value).sum(), value < 0.021) == (3, True)
    assert value_for(negatives, 0.02) == 0.2
