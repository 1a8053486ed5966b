import numpy as np
import pytest

from labelling.pool import Labelled
from labelling.sampling import MIN_RANDOM_ROWS, draw, weigh


def test_rows_are_drawn_as_often_as_their_chances_say():
    scores, counts = np.array([3, 2, 2, 0, -1], np.float32), np.array([1.0, 1, 4, 1, 2])
    generator = np.random.default_rng(0)
    seen, said = np.zeros((5, 5)), np.zeros((5, 5))
    for _ in range(8000):
        (first, second), chances = draw(scores, counts, 2, generator)
        seen[first, second] += 1 / 8000
        said[first, second] = chances.prod()
    assert said.sum() == pytest.approx(1)
    assert seen == pytest.approx(said, abs=0.012)
    assert said[2].sum() == pytest.approx(4 * said[1].sum())  # four copies, at one score
    assert said[0].sum() > said[1].sum() > said[3].sum()


def sample_of(scores, counts, generator, num_random=40):
    """Some random rows, and then the 60 nearest to the boundary."""
    drawn, chances = draw(scores, counts, num_random, generator)
    chosen = [row for row in np.argsort(np.abs(scores)) if row not in drawn][:60]
    rows = np.array([*drawn, *chosen])
    labelled = Labelled(rows, np.zeros((len(rows), 1)), np.r_[chances, [np.nan] * len(chosen)])
    return labelled, np.setdiff1d(range(len(scores)), rows)


def test_weights_undo_the_choice_of_hard_rows():
    generator, weighted, plain = np.random.default_rng(0), [], []
    scores, counts = generator.normal(-2, 1.3, 1000), generator.integers(1, 4, 1000).astype(float)
    truth = scores + generator.logistic(size=1000) > 0
    for _ in range(300):
        labelled, rest = sample_of(scores, counts, generator)
        weights = weigh(scores, counts, labelled, rest)
        assert weights.sum() == pytest.approx(counts.sum())
        assert (weights[40:] == counts[labelled.rows[40:]]).all()
        weighted.append(np.average(truth[labelled.rows], weights=weights))
        plain.append(truth[labelled.rows].mean())
    true = np.average(truth, weights=counts)
    assert np.mean(weighted) == pytest.approx(true, abs=0.012)
    assert np.mean(plain) > true + 0.15


@pytest.mark.parametrize("levels", [1, 2, 3])
def test_tied_scores_lose_no_row(levels):
    generator = np.random.default_rng(levels)
    scores, counts = generator.integers(levels, size=300).astype(float), np.ones(300)
    assert weigh(scores, counts, *sample_of(scores, counts, generator)).sum() == pytest.approx(300)


def test_too_few_random_rows_give_no_weights_unless_nothing_is_left():
    scores, counts = np.linspace(-1, 1, 200), np.ones(200)
    labelled, rest = sample_of(scores, counts, np.random.default_rng(0), MIN_RANDOM_ROWS - 1)
    assert weigh(scores, counts, labelled, rest) is None
    assert (weigh(scores, counts, labelled, rest[:0]) == 1).all()
