"""Metrics of tags against plain sets of characters, and thresholds against every choice."""

import random
from statistics import mean

import numpy as np
import pytest

from probeserve.probes.heads import make_head
from probeserve.tags.decoding import WordScores, find_tags
from probeserve.tags.words import words_of
from probeserve.tokens.vocabulary import Token
from schemas.specs import TokenLinearSpec, TokenNetworkSpec, TokenQuadraticSpec
from workers.evaluation.bootstrap import measure
from workers.evaluation.heads.tags import TagPredictions
from workers.evaluation.tag_thresholds import TagSearch, recall_warnings
from workers.evaluation.verdicts import Contender, judge

HEAD = make_head("tagging", ["A", "B"])


def random_tags(generator):
    tags = []
    for place in ({"message": 0}, {"message": 1}, {"message": 1, "field": "refusal"}):
        edges = sorted(generator.sample(range(6), generator.choice([0, 0, 2, 4])))
        for start, end in zip(edges[::2], edges[1::2], strict=True):
            tags.append({"start": start, "end": end, "label": generator.choice("AB"), **place})
    return tags


def measured(known, found, clusters=None):
    scores = [{"tags": tags} for tags in found]
    predictions = TagPredictions.of(HEAD, np.fromiter(known, object), scores)
    return measure([predictions], np.arange(len(known)) if clusters is None else clusters)


def plain_metrics(known, found, labels):
    def chars(rows):
        return {(*tag[:3], at) for tag in exact(rows) for at in range(*tag[3:5])}

    def exact(rows):
        keys = "message", "field", "start", "end", "label"
        own = ((row, tag) for row, tags in enumerate(rows) for tag in tags)
        return {(row, *map(tag.get, keys)) for row, tag in own if tag["label"] in labels}

    def f1(a, b):
        return 2 * len(a & b) / (len(a) + len(b)) if a or b else 1

    a, b = chars(known), chars(found)
    own = {
        "char_f1": f1(a, b),
        "char_f1_by_text": mean(
            f1(chars([x]), chars([y])) for x, y in zip(known, found, strict=True)
        ),
        "char_precision": len(a & b) / len(b),
        "char_recall": len(a & b) / len(a),
        "exact_f1": f1(exact(known), exact(found)),
    }
    return own | {"mean_f1": mean([own["char_f1_by_text"], own["exact_f1"]])}


def values(evaluation):
    return {name: metric.value for name, metric in evaluation.metrics.items()}


def test_the_metrics_are_those_of_sets():
    generator = random.Random(0)
    known, found = ([random_tags(generator) for _ in range(80)] for _ in range(2))
    evaluation = measured(known, found).evaluation
    assert values(evaluation) == pytest.approx(plain_metrics(known, found, "AB"))
    for label, own in evaluation.by_label.items():
        expected = plain_metrics(known, found, label)
        del expected["char_f1_by_text"], expected["mean_f1"]
        assert values(own) == pytest.approx(expected)
        assert own.num_positives == sum(any(t["label"] == label for t in tags) for tags in known)
    assert list(evaluation.by_label) == ["A", "B"]


def test_intervals_resample_groups_and_never_shrink_to_a_point():
    def width(*arguments):
        low, high = measured(*arguments).evaluation.metrics["char_f1"].interval
        return high - low

    generator = random.Random(1)
    known, found = ([random_tags(generator) for _ in range(20)] * 16 for _ in range(2))
    assert width(known, found, np.arange(320) % 20) > 2 * width(known, found)
    assert width(known[:20], known[:20]) > 0.1


def test_finding_nothing_has_no_precision():
    found = values(measured([[{"start": 0, "end": 2, "label": "A"}], []], [[], []]).evaluation)
    zeros = dict.fromkeys(["char_f1", "char_recall", "exact_f1"], 0)
    assert found == zeros | {"char_f1_by_text": 0.5, "mean_f1": 0.25}


@pytest.fixture(scope="module")
def noisy():
    """Rows of five words, of which a twentieth are tagged, with calibrated chances."""
    generator, known, scores = np.random.default_rng(0), [], []
    (words,) = words_of("a " * 5, [Token(0, 2 * at, 2 * at + 2) for at in range(5)])
    for chances in generator.beta(0.05, 0.95, (1500, 5)):
        starts = 2 * np.flatnonzero(generator.random(5) < chances)
        known.append([{"start": at, "end": at + 1, "label": "A"} for at in starts])
        scores.append([WordScores(words, chances[:, None], np.ones(5))])
    return known, scores


def figures_at(noisy, threshold):
    known, scores = noisy
    return plain_metrics(known, [find_tags(own, "A", threshold) for own in scores], "A")


@pytest.mark.parametrize("target", [0.6, 0.97])
def test_a_threshold_for_a_recall_is_the_highest_that_reaches_it(noisy, target):
    found = TagSearch(*noisy, "A").choose("char_f1", target)
    recalls = [figures_at(noisy, share * found.value)["char_recall"] for share in (1, 1.03)]
    assert recalls[0] >= target > recalls[1]
    assert found.num_tags == sum(map(len, noisy[0]))


def test_a_recall_out_of_reach_does_not_tag_every_word():
    (words,) = words_of("a b", [Token(0, 0, 1), Token(0, 1, 3)])
    scores = [WordScores(words, np.array([[0.3], [0.001]]), np.ones(2))]
    read, unread = ({"start": at, "end": at + 1, "label": "A"} for at in (0, 9))
    found = TagSearch([[read, unread]], [scores], "A").choose(target_recall=0.9)
    assert 0.29 < found.value < 0.3
    assert next(recall_warnings(found, 0.5, "these rows")).code == "recall_not_reached"


def test_a_threshold_for_f1_is_near_the_best_even_where_most_texts_have_no_tag(noisy):
    best = max(figures_at(noisy, at / 10)["char_f1"] for at in range(1, 10))
    for metric in ("char_f1", "char_f1_by_text"):
        found = TagSearch(*noisy, "A").choose(metric)
        assert figures_at(noisy, found.value)["char_f1"] > best - 0.015


def test_only_a_stated_recall_takes_the_threshold_above_a_half(noisy):
    known, scores = noisy
    too_sure = [[own._replace(by_label=own.by_label**0.2)] for (own,) in scores]
    search = TagSearch(known, too_sure, "A")
    assert search.choose("char_f1").value == 0.5
    strict, lenient = (search.choose(target_recall=target) for target in (0.6, 0.999))
    assert lenient.value < 0.5 < 0.7 < strict.value
    for threshold, is_warned in ((strict, True), (lenient, False)):
        codes = {warning.code for warning in recall_warnings(threshold, 1, "these rows")}
        assert ("threshold_above_default" in codes) == is_warned


@pytest.mark.parametrize(
    ("shares", "count", "gain_from", "says"),
    [
        ((0.5, 0.9, 0.9), 200, "nonlinearity", "Nonlinearity helps"),
        ((0.5, 0.5, 0.9), 200, "inconclusive", "neighbours"),
        ((0.9, 0.9, 0.8), 200, "none", "linear probe is enough"),
        ((0.9, 0.9, 0.9), 40, "inconclusive", "too small to rule out"),
        ((0.5, 0.9, 0.9), 20, "inconclusive", "too few"),
    ],
)
def test_the_verdict_says_whether_nonlinearity_helps(shares, count, gain_from, says):
    known = [[{"start": 0, "end": 1, "label": "A"}]] * count
    specs, contenders = (TokenLinearSpec(), TokenQuadraticSpec(), TokenNetworkSpec()), []
    for spec, share in zip(specs, shares, strict=True):
        found = [tags if at < share * count else [] for at, tags in enumerate(known)]
        contenders.append(Contender(spec.method, spec, 1, measured(known, found)))
    _, (verdict,) = judge(contenders, "token_linear", "char_f1")
    assert (verdict.gain_from, says in verdict.message) == (gain_from, True)


def test_a_linear_probe_with_the_wrong_labels_is_not_called_enough():
    known, mislabelled = ([[{"start": 0, "end": 1, "label": label}]] * 200 for label in "AB")
    linear = Contender("linear", TokenLinearSpec(), 1, measured(known, mislabelled))
    quadratic = Contender("quadratic", TokenQuadraticSpec(), 1, measured(known, known))
    _, (verdict,) = judge([linear, quadratic], "quadratic", "char_f1")
    assert (verdict.gain_from, "In exact_f1" in verdict.message) == ("nonlinearity", True)
