"""Paired shares and recalls at equal rates, against scikit-learn and a known truth."""

import numpy as np
import pytest
from scipy.stats import norm
from sklearn.metrics import roc_curve

from workers.evaluation.paired import PairedRows, at_equal_fpr, paired_shares

GAPS, THRESHOLD = np.array([[2.4], [2.0]]), 1.5  # each probe's positives are its gap higher


def draw(generator, count, gaps, copies=1):
    scores = generator.multivariate_normal([0, 0], [[1, 0.7], [0.7, 1]], count).T + gaps
    scores = scores.repeat(copies, 1)
    return PairedRows(scores, scores > THRESHOLD, np.arange(count).repeat(copies))


@pytest.mark.parametrize("num_flagged", [0, 1, 7, 49, 50])
def test_recall_at_a_rate_is_the_best_on_the_roc_curve_even_with_ties(num_flagged):
    generator = np.random.default_rng(0)
    sides = [draw(generator, 50, gaps) for gaps in (GAPS, 0)]
    positives, negatives = (side._replace(chances=side.chances.round(1)) for side in sides)
    found = at_equal_fpr(positives, negatives, num_flagged).recall
    for at, share in enumerate((found.probe, found.against)):
        scores = [*positives.chances[at], *negatives.chances[at]]
        fpr, recall, _ = roc_curve([1] * 50 + [0] * 50, scores, drop_intermediate=False)
        assert share.value == pytest.approx(recall[fpr <= num_flagged / 50].max())


@pytest.mark.parametrize(("num_positives", "copies"), [(40, 1), (400, 1), (40, 5)])
def test_intervals_cover_the_truth(num_positives, copies):
    generator, covered = np.random.default_rng(0), []
    truths = [norm.cdf(GAPS[:, 0] - cut) for cut in (THRESHOLD, norm.isf(0.05))]
    for _ in range(200):
        positives = draw(generator, num_positives, GAPS, copies)
        equal = at_equal_fpr(positives, draw(generator, 200, 0, copies), 10 * copies).recall
        own = paired_shares(positives.flags, positives.clusters)
        for pair, (ours, theirs) in zip((own, equal), truths, strict=True):
            for share, truth in ((pair.probe, ours), (pair.difference, ours - theirs)):
                covered.append(share.interval[0] <= truth <= share.interval[1])
    coverage = np.reshape(covered, (-1, 4)).mean(0)
    assert coverage.min() >= 0.92
    assert coverage.mean() < 0.99, "they are too wide"
