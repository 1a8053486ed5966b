from dataclasses import replace

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize, scale

from benchmarks.simulated_projects import NO_ROWS, as_pool, label, traffic
from labelling.gains import SMALL_GAIN
from labelling.pool import Labelled
from labelling.projection import Projection
from labelling.ranker import Ranker
from labelling.ranking import Ranking


def made_up(size=300, seed=0):
    (features, _), truth = traffic(size, 0.2, np.random.default_rng(seed))
    return as_pool(features), truth


def given(rows, answers):
    return Labelled(np.array(rows), np.array(answers, np.int8), np.full(len(rows), np.nan))


def plain_scores(features, truth, rows):
    with_bias = np.c_[features, np.ones(len(features))]
    model = LogisticRegression(C=5, class_weight="balanced", fit_intercept=False, tol=1e-8)
    return model.fit(with_bias[rows], truth[rows]).decision_function(with_bias)


def test_each_label_and_fold_is_a_balanced_logistic_regression_on_its_known_rows():
    (pool, truth), rows = made_up(), np.arange(120)
    other = pool.features[:, 5] > 0
    answers = np.c_[truth[rows], np.where(rows < 80, other[rows], -1)]
    fitted, held_out = Ranker(pool, given(rows, answers)).scores(np.arange(300))
    assert fitted[:, 0] == pytest.approx(plain_scores(pool.features, truth, rows), abs=0.03)
    assert fitted[:, 1] == pytest.approx(plain_scores(pool.features, other, rows[:80]), abs=0.03)
    without = plain_scores(pool.features, truth, rows[rows % 5 != 3])
    assert held_out[3::5, 0] == pytest.approx(without[3::5], abs=0.03)


def test_features_are_half_whitened_principal_components():
    generator = np.random.default_rng(0)
    means = (generator.normal(size=(400, 20)) @ generator.normal(size=(20, 20)) + 7).astype("f4")
    standardised = scale(means.astype(float))
    pca = PCA(8).fit(standardised)
    expected = normalize(pca.transform(standardised) / pca.singular_values_**0.5)
    found = normalize(Projection.of(means).apply(means)[:, :8])
    assert found @ found.T == pytest.approx(expected @ expected.T, abs=1e-3)
    same = np.ones((3, 20), "f4")
    assert np.isfinite(Projection.of(same).apply(same)).all()


def test_with_no_labels_a_probe_leads_and_labels_then_overrule_it():
    pool, truth = made_up()
    pool = replace(pool, leads=np.where(truth, -1, 1)[:, None] * np.linspace(1, 2, 300)[:, None])
    none = given(NO_ROWS, np.zeros((0, 1)))
    chosen = Ranking(pool, none, NO_ROWS, [0]).offers([], np.random.default_rng(0)).chosen
    assert chosen[:2] == [(0, "uncertain"), (np.flatnonzero(~truth)[-1], "likely_positive")]
    rows = np.arange(100)
    scores = Ranker(pool, given(rows, truth[rows, None])).scores(np.arange(100, 300)).fitted[:, 0]
    assert ((scores > 0) == truth[100:]).mean() > 0.9


def test_chosen_rows_are_unlike_each_other_and_those_held_or_skipped():
    (pool, truth), generator = made_up(60), np.random.default_rng(1)
    copies = np.tile(pool.features, (30, 1)) + generator.normal(0, 0.01, (1800, 48))
    pool, rows = as_pool(normalize(copies).astype("f4")), np.arange(20)
    ranking = Ranking(pool, given(rows, truth[rows, None]), np.array([30]), [0])
    offers = ranking.offers([31], generator)
    originals = [row % 60 for row, _ in offers.chosen]
    assert len(set(originals)) == len(originals) > 50
    assert not {30, 31} & set(originals)
    drawn = [row for row, _ in offers.drawn]
    alike = [
        row
        for row in drawn[1:]
        if pool.features[row] @ pool.features[drawn[0]] > pool.near_duplicate
    ]
    assert alike
    assert set(alike) <= set(offers.near_duplicates[drawn[0]])


def test_the_gain_is_small_only_once_there_is_nothing_left_to_learn():
    generator = np.random.default_rng(0)
    features = normalize(generator.normal(size=(1200, 200))).astype("f4")
    truth = features[:, 0] > 0.07
    learning = label(as_pool(features), truth, 240, generator).recent_gain()
    features[:, 0] += truth
    learned = label(as_pool(normalize(features)), truth, 240, generator).recent_gain()
    assert learned.interval[1] < SMALL_GAIN < learning.interval[1]
    assert label(as_pool(features), truth, 100, generator).recent_gain() is None


def test_texts_that_share_a_template_are_not_all_near_duplicates():
    pool, truth = made_up(600)
    features = pool.features.copy()
    features[:360, 40] += 2
    pool, rows = as_pool(normalize(features)), np.arange(0, 600, 10)
    ranking = Ranking(pool, given(rows, truth[rows, None]), NO_ROWS, [0])
    chosen = ranking.offers([], np.random.default_rng(0)).chosen[:50]
    assert sum(row < 360 for row, _ in chosen) > 10
