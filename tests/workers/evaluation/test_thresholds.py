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
