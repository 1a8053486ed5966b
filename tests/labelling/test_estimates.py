import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, precision_recall_curve

from benchmarks.simulated_projects import Setting, summarise
from labelling.calibration import score_at
from labelling.estimates import Sample
from labelling.gains import average_precisions
from workers.evaluation.thresholds import value_for


def made_up(size=400, is_weighted=True):
    generator = np.random.default_rng(0)
    scores = generator.normal(-1.5, 2, size)
    answers = (scores + generator.logistic(size=size) > 0).astype(np.int8)
    weights = generator.integers(1, 6, size).astype(float) if is_weighted else np.ones(size)
    return Sample.of(scores, answers, weights, np.arange(size))


def test_a_weight_counts_as_that_many_copies():
    sample = made_up()
    scores, truth = (np.repeat(own, sample.weights.astype(int)) for own in sample[:2])
    found, flagged = sample.estimate(0.3), scores > 0.3
    assert found.prevalence.value == pytest.approx(truth.mean())
    assert found.precision.value == pytest.approx(truth[flagged].mean())
    assert found.recall.value == pytest.approx(flagged[truth].mean())
    assert found.fpr.value == pytest.approx(flagged[~truth].mean())
    assert 0.04 < (scores[~truth] >= sample.threshold_for(0.05)).mean() <= 0.0505
    precision, recall, _ = precision_recall_curve(truth, scores)
    best = np.max(2 * precision * recall / (precision + recall))
    assert sample.chance_for_best_f1() == pytest.approx(best / 2)
    (area,) = average_precisions(sample.scores, sample.is_positive, sample.weights[:, None])
    assert area == pytest.approx(average_precision_score(truth, scores))
    plain = LogisticRegression(C=1e9).fit(scores[:, None], truth)
    assert plain.predict_proba([[score_at(sample, 0.3)]])[0, 1] == pytest.approx(0.3, abs=0.01)


def test_equal_weights_give_the_usual_threshold_and_interval():
    sample = made_up(is_weighted=False)
    assert sample.threshold_for(0.04) == value_for(sample.scores[~sample.is_positive], 0.04)
    flagged = sample.is_positive[sample.scores > 0]
    exact = binomtest(flagged.sum(), len(flagged)).proportion_ci()
    assert sample.estimate(0).precision.interval == pytest.approx(exact)


def test_rows_of_one_group_say_less_and_a_figure_with_no_rows_is_null():
    sample = made_up(is_weighted=False)
    grouped = sample._replace(clusters=np.arange(400) // 10)
    widths = [np.ptp(own.estimate(0).recall.interval) for own in (sample, grouped)]
    assert widths[1] > 2 * widths[0]
    silent = sample.estimate(np.inf)
    assert (silent.precision, silent.recall.value) == (None, 0)
    assert silent.recall.interval[1] > 0


def test_intervals_hold_the_truth_after_rows_were_chosen():
    summary = summarise(Setting(800, 0.15, 140), runs=40)
    rate, _ = summary.pop("true fpr")
    assert rate == pytest.approx(0.04, abs=0.015)
    assert min(coverage for coverage, _ in summary.values()) >= 0.9
    assert summary["fpr_interval"][1] < 0.15  # an interval of 0 to 1 would hold it too
