import pytest
import torch

from tests.support import searches
from tests.support.activations import make_up, run_trials
from workers.evaluation.verdicts import Contender, judge


def verdict(concept, num_train=200, num_test=400, seed=0, **options):
    tokens, labels = make_up(concept, num_train + num_test, seed=seed, **options)
    trials = run_trials(tokens, labels, num_test)
    contenders = [Contender(spec.method, spec, 3, trial.test) for spec, trial in trials]
    comparisons, (found,) = judge(contenders, "mean", "accuracy")
    assert {(c.a, c.b) for c in comparisons} == {
        ("quadratic", "mean"),
        ("covariance", "mean"),
        ("covariance", "quadratic"),
    }
    return found.gain_from


@pytest.mark.parametrize(
    ("concept", "expected"),
    [("linear", "none"), ("horseshoe", "nonlinearity"), ("cooccurrence", "cooccurrence")],
)
def test_the_verdict_is_the_known_truth(concept, expected):
    assert verdict(concept) == expected


def test_a_mixture_of_the_two_concepts_is_both():
    (a, a_labels), (b, b_labels) = make_up("horseshoe", 400), make_up("cooccurrence", 400, seed=1)
    order = torch.randperm(800, generator=torch.Generator().manual_seed(0))
    trials = run_trials([(a + b)[at] for at in order], torch.cat([a_labels, b_labels])[order], 400)
    contenders = [Contender(spec.method, spec, 3, trial.test) for spec, trial in trials]
    assert judge(contenders, "mean", "accuracy")[1][0].gain_from == "both"


def test_a_tiny_test_set_is_inconclusive():
    assert verdict("horseshoe", num_test=20) == "inconclusive"


def test_random_labels_rarely_show_a_gain(monkeypatch):
    searches.shorten(monkeypatch.setattr)
    found = [verdict("nothing", 40, 200, seed, lengths=(2, 4)) for seed in range(20)]
    assert sum(gain_from not in ("none", "inconclusive") for gain_from in found) <= 2
