"""Blends, their members, and the baseline that reads no activations."""

from array import array
from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from torch.testing import assert_close

from probeserve.probes.forms.base import Form
from probeserve.tokens.encoding import Encoded, Window
from tests.support.activations import WIDTH, accuracy, as_spec, fit, make_up, pose
from tests.support.plain import plain_shares
from workers.activations.layer import Activations
from workers.fitting.bag_of_words import Words
from workers.fitting.blending import Member, blend
from workers.fitting.methods.registry import METHODS
from workers.fitting.solvers.products import weigh_rows


def member(method, layer, problem):
    fits = METHODS[method].fit(as_spec(method), problem)
    return Member.of(method, layer, fits, problem.holdouts)


@pytest.mark.parametrize("method", ["attention", "blend"])
def test_averaged_folds_give_the_mean_of_their_outputs(method):
    tokens, labels = make_up("linear", 45, classes=3)
    problem = pose(tokens, labels, "tuned")
    (found,) = METHODS[method].fit(as_spec(method), problem)
    (form,) = Member.of(method, 0, [found], problem.holdouts).forms
    each = [found.by_model(model).output(tokens[0]) for model in range(4)]
    assert not torch.allclose(each[0], each[1])
    assert_close(form.output(tokens[0]), torch.stack(each).mean(0), atol=1e-4, rtol=1e-4)


def test_a_blend_joins_what_two_layers_know_and_is_the_sum_of_its_members():
    """Each layer has the concept for half of the texts."""

    def layers(count, seed):
        (sure, labels), (blank, _) = (
            make_up(c, count, seed=seed, lengths=(9, 9)) for c in ("linear", "nothing")
        )
        return [
            [(sure if at // 2 % 2 == k else blank)[at] for at in range(count)] for k in (0, 1)
        ], labels

    train, labels = layers(200, 0)
    problems = [pose(tokens, labels, "tuned") for tokens in train]
    members = [member(m, 5 + k, p) for k, p in enumerate(problems) for m in ("covariance", "blend")]
    noise = members[0]._replace(
        name="noise",
        validation=[3 * torch.randn(200, 1, generator=torch.Generator().manual_seed(0))],
    )
    (found,), order = blend(problems[0], [*members, noise])
    assert found.loss < 0.8 * min(one.loss for one in members)
    assert (sorted(order), "noise@5" in found.hyperparameters) == ([5, 6], False)

    test, labels = layers(200, 1)
    joined = [torch.cat([test[layer - 5][at] for layer in order], 1) for at in range(200)]
    form = Form.from_bytes(found.form.to_bytes())
    assert accuracy(form, joined, labels) > 0.9

    def by_the_card(at):
        chosen = found.hyperparameters
        return chosen["calibration_scale"] * sum(
            chosen.get(f"{m.name}@{m.layer}", 0) * m.forms[0].output(test[m.layer - 5][at])
            for m in members
        )

    gap = form.output(joined[0]) - form.output(joined[1])  # in which the shift cancels
    assert_close(gap, by_the_card(0) - by_the_card(1), atol=1e-3, rtol=1e-3)
    views = joined[0].split(WIDTH, 1)
    pairs = zip(form.members, form.slots, strict=True)
    plain = sum(plain_shares(own.name, own.tensors, views[slot]) for own, slot in pairs)
    close = {"atol": 1e-3, "rtol": 1e-3, "check_dtype": False}
    assert_close(form.contributions(joined[0])[:, 0], plain, **close)
    in_two = form.update(form.update(None, joined[0][:4]), joined[0][4:])
    assert_close(form.read(in_two), plain.sum() + form.bias, **close)


def test_a_blends_signed_direction_is_the_sum_of_its_members():
    tokens, labels = make_up("linear", 60)
    problem = pose(tokens, labels, "tuned")
    (found,), _ = blend(problem, [member(m, 0, problem) for m in ("mean", "attention")])
    (axis,) = found.form.axes(problem.train.sample(), False)
    slopes = torch.cat([found.form.output(tokens[0] + step) for step in torch.eye(WIDTH)])
    slopes -= found.form.output(tokens[0])
    assert_close(axis.vector, slopes / slopes.norm(), atol=1e-3, rtol=0)


@pytest.mark.parametrize("method", ["mean", "mass_mean", "quadratic", "rfm"])
def test_pooling_the_last_token_is_the_method_on_that_token_alone(method):
    tokens, labels = make_up("linear", 40)
    pooled = fit({"method": method, "pool": "last"}, tokens, labels).form
    alone = fit(method, [x[-1:] for x in tokens], labels).form
    assert_close(pooled.output(tokens[0]), alone.output(tokens[0][-1:]))
    assert_close(Activations.of(tokens).outputs(pooled)[0], pooled.output(tokens[0]))
    if pooled.explains:
        assert_close(pooled.contributions(tokens[0])[-1] + pooled.bias, pooled.output(tokens[0]))


def test_the_words_features_and_their_gradient_are_scikit_learns():
    generator = np.random.default_rng(0)
    ids = [generator.integers(30 + at, size=12).tolist() for at in range(40)]
    texts = [
        Encoded([Window(array("i", [0, *own]), array("i", range(1, 13)))], 12, 0, False, [])
        for own in ids
    ]
    problem = replace(pose(*make_up("nothing", 40), "tuned"), num_train=30)
    words = Words(texts, lambda own: " ".join(f"W{one % 7}" for one in own))
    vocabulary = words._vocabulary(problem, range(40))
    ours = words._features(problem, vocabulary, range(40))

    terms = [[str(one) for one in own] + [f"w{one % 7}" for one in own] for own in ids]
    theirs = TfidfVectorizer(analyzer=list, sublinear_tf=True).fit(terms[:30])
    columns = [theirs.vocabulary_[str(term)] for term in vocabulary]
    dense = torch.tensor(theirs.transform(terms).toarray()[:, columns]).float()
    weight, slopes = torch.eye(len(columns), requires_grad=True), torch.randn(len(columns), 40)
    assert_close(found := weigh_rows(weight, ours), dense.T)
    assert_close(torch.autograd.grad(found, weight, slopes)[0], slopes @ dense)
