import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax
from scipy.stats import spearmanr
from sklearn import metrics as reference

from probeserve.probes.heads import make_head
from probeserve.probes.heads.classes import TwoClasses
from probeserve.probes.heads.regression import Regression
from workers.evaluation import bootstrap
from workers.evaluation.bootstrap import compare
from workers.evaluation.heads import predictions_of


def classified(count, classes, seed, skill=1.0):
    generator = np.random.default_rng(seed)
    targets = np.arange(count) % classes
    logits = (generator.normal(size=(count, classes)) + skill * np.eye(classes)[targets]).round()
    head = make_head("classification", list("abcd"[:classes]))
    return predictions_of(head, targets, log_softmax(logits, axis=1))  # rounding makes ties


def measure(by_seed):
    return bootstrap.measure(by_seed, np.arange(len(by_seed[0].targets)))


def plain_ece(targets, chances):
    confidence, right, total = chances.max(1), chances.argmax(1) == targets, 0
    for low in range(10):
        inside = np.minimum((confidence * 10).astype(int), 9) == low
        total += abs(right[inside].sum() - confidence[inside].sum())
    return total / len(targets)


@given(classes=st.integers(2, 4), seed=st.integers(0, 1000))
def test_a_metric_on_counts_is_the_usual_one_on_repeated_rows(classes, seed):
    p = classified(24, classes, seed)
    counts = np.random.default_rng(seed).integers(1, 4, 24)
    y, logs = p.targets.repeat(counts), p.outputs.repeat(counts, 0)
    chances, hot = np.exp(logs), np.eye(classes)[y]
    areas = (y, logs[:, 1] - logs[:, 0]) if classes == 2 else (hot, logs)
    expected = {
        "accuracy": reference.accuracy_score(y, chances.argmax(1)),
        "auroc": reference.roc_auc_score(*areas),
        "macro_f1": reference.f1_score(y, chances.argmax(1), average="macro"),
        "log_loss": reference.log_loss(y, chances),
        "ece": plain_ece(y, chances),
    }
    found = {n: getattr(p, n)(counts[None].astype(float))[0] for n in p.metrics}
    assert found == pytest.approx(expected)


@given(seed=st.integers(0, 1000))
def test_regression_metrics(seed):
    generator = np.random.default_rng(seed)
    targets, counts = generator.normal(size=20).round(1) + 100, generator.integers(1, 4, 20)
    p = predictions_of(Regression([]), targets, (targets + generator.normal(size=20))[:, None])
    y, guess = p.targets.repeat(counts), p.outputs[:, 0].repeat(counts)
    expected = {
        "r2": reference.r2_score(y, guess),
        "rmse": reference.root_mean_squared_error(y, guess),
        "spearman": spearmanr(y, guess).statistic,
    }
    found = {n: getattr(p, n)(counts[None].astype(float))[0] for n in p.metrics}
    assert found == pytest.approx(expected)


def test_an_accuracy_interval_is_the_binomial_one():
    found = measure([classified(1000, 2, seed) for seed in range(3)]).evaluation.metrics["accuracy"]
    half = 1.96 * (found.value * (1 - found.value) / 1000) ** 0.5
    assert found.interval == pytest.approx((found.value - half, found.value + half), abs=0.005)
    assert 0 < found.seed_std < 0.05


def test_a_paired_interval_sees_a_gain_that_separate_ones_miss():
    a, b = (measure([classified(400, 2, 0, skill)]) for skill in (1.2, 1.0))
    assert (
        a.evaluation.metrics["accuracy"].interval[0] < b.evaluation.metrics["accuracy"].interval[1]
    )
    assert compare("a", a, "b", b, "accuracy").interval[0] > 0


def test_a_metric_that_is_undefined_is_left_out():
    one_class = predictions_of(
        TwoClasses(["a", "b"]), np.zeros(5, dtype=int), np.log(np.full((5, 2), 0.5))
    )
    assert "auroc" not in measure([one_class]).evaluation.metrics
