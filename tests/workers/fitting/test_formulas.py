"""Each method against a slow, plain statement of its formula."""

import math
from itertools import combinations

import numpy as np
import pytest
import torch
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from torch.testing import assert_close

from probeserve.probes.forms.attention import AttentionForm
from probeserve.probes.forms.covariance import CovarianceForm, matrix_root
from probeserve.probes.forms.linear import LastForm
from probeserve.probes.forms.quadratic import QuadraticForm
from probeserve.probes.forms.signature import SignatureForm
from tests.support.activations import accuracy, fit, make_up, pose
from workers.activations.layer import Activations
from workers.fitting.methods import bilinear_descent, mass_mean, rfm
from workers.fitting.methods.bilinear_convex import factorise
from workers.fitting.moments.steps import MomentSteps
from workers.fitting.solvers import convex


@pytest.fixture
def draw():
    generator = torch.Generator().manual_seed(0)
    return lambda *shape: torch.randn(shape, generator=generator, dtype=torch.double)


def test_last_reads_the_last_token_of_each_text(draw):
    form = LastForm(torch.zeros(3), torch.zeros(1), draw(1, 3).float())
    short, long = draw(2, 3).float(), draw(4, 3).float()
    expected = torch.stack([form.weight @ short[1], form.weight @ long[3]])
    assert_close(Activations.of([short, long]).outputs(form), expected)


def test_covariance_and_quadratic(draw):
    x, zero = draw(7, 5), torch.zeros(5).double()
    bias, left, right, weight = draw(1), draw(3, 5), draw(3, 5), draw(1, 3, 3)
    tensors = (zero, bias, left, right, weight, zero[None])
    moment, mean = sum(torch.outer(token, token) for token in x) / 7, x.mean(0)
    covariance = bias + (weight * (left @ moment @ right.T)).sum()
    quadratic = bias + (weight * torch.outer(left @ mean, right @ mean)).sum()
    assert_close(CovarianceForm(*tensors).output(x), covariance)
    assert_close(QuadraticForm(*tensors).output(x), quadratic)
    assert abs(covariance - quadratic) > 0.1


def test_attention(draw):
    x, query, position, value = draw(6, 4), draw(2, 4), draw(2), draw(2, 1, 4)
    expected = 0.5
    for h in range(2):
        weights = [math.exp(query[h] @ x[t] + position[h] * t) for t in range(6)]
        expected += sum(w * float(value[h, 0] @ x[t]) for t, w in enumerate(weights)) / sum(weights)
    form = AttentionForm(torch.zeros(4), torch.tensor([0.5]), query, position, value)
    assert float(form.output(x)) == pytest.approx(expected)


@pytest.mark.parametrize("length", [1, 2, 3, 7])
def test_signature_by_brute_force_over_index_tuples(draw, length):
    x, functionals, offsets, weight = draw(length, 4), draw(3, 2, 4), draw(3, 2), draw(2, 3, 2)
    shares = torch.zeros(length, 2).double()
    for m in range(1, min(3, length) + 1):
        for positions in combinations(range(length), m):
            product = math.prod(functionals[k] @ x[t] + offsets[k] for k, t in enumerate(positions))
            shares[list(positions)] += weight[:, m - 1] @ product / math.comb(length, m) / m
    zero = torch.zeros(2, 4).double()
    form = SignatureForm(zero[0], zero[:, 0], functionals, offsets, weight, zero)
    assert_close(form.output(x), shares.sum(0))
    assert_close(form.contributions(x), shares)


def test_only_the_signature_sees_order():
    train, test = make_up("order", 200), make_up("order", 300, seed=1)
    for recipe in ("fixed", "tuned"):
        assert accuracy(fit("signature", *train, recipe).form, *test) > 0.95
    for blind in ("mean", "covariance", "bhattacharyya"):
        assert accuracy(fit(blind, *train).form, *test) < 0.6


def test_the_convex_solver_reaches_scikit_learns_optimum():
    tokens, labels = make_up("linear", 90, classes=3, lengths=(1, 2))
    problem = pose(tokens, labels, "fixed")
    x = (problem.activations.mean - problem.activations.mean.mean(0)) / 40
    start = torch.zeros(1, 3, 8), torch.zeros(1, 3)
    weight, _ = convex.solve(problem, problem.holdouts[0], x, 0.01, *start)
    expected = LogisticRegression(C=1 / (0.01 * 90), tol=1e-8).fit(x.double(), labels).coef_
    assert weight[0].numpy() == pytest.approx(expected, abs=0.02)


def test_mass_mean_is_the_difference_of_means_and_when_corrected_the_discriminant():
    tokens, labels = make_up("linear", 200, lengths=(1, 2))
    problem = pose(tokens, labels, "fixed")
    x = problem.activations.mean
    difference = x[labels == 1].mean(0) - x[labels == 0].mean(0)
    plain = fit("mass_mean", tokens, labels, "fixed").form.weight[0]
    assert_close(plain / plain.norm(), difference / difference.norm())
    corrected = mass_mean._solve(problem, torch.ones(200), shrinkage=1e-9)
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(x, labels).decision_function(x)
    assert problem.activations.outputs(corrected)[:, 0].numpy() == pytest.approx(expected, abs=0.02)


def test_rfm_against_autograd_and_a_plain_solve(draw):
    x, y, root = draw(20, 3).float(), draw(20, 1).float(), draw(3, 3).float()
    z = x @ root
    kernel = np.exp(-np.linalg.norm(z.numpy()[:, None] - z.numpy(), axis=2))
    weight = rfm._solve(z, z, y, 0.1)
    assert weight.T.numpy() == pytest.approx(
        np.linalg.solve(kernel + 0.1 * np.eye(20), y), abs=1e-4
    )
    few = kernel[:, :5].astype(float)
    expected = np.linalg.solve(few.T @ few + 0.1 * few[:5], few.T @ y.numpy())
    assert rfm._solve(z, z[:5], y, 0.1).T.numpy() == pytest.approx(expected, abs=1e-3)

    form, at = rfm.RfmForm(torch.zeros(3), torch.zeros(1), root, z, weight), draw(9, 3).float()
    at.requires_grad_()
    ((-((at @ root)[:, None] - z).norm(dim=2)).exp() @ weight.T).sum().backward()
    assert_close(
        form.outer_product(at.detach() @ root)[0], at.grad.T @ at.grad / 9, atol=1e-4, rtol=1e-3
    )


def test_the_matrix_root_squares_back(draw):
    x = draw(40, 6).float()
    root = matrix_root(x.T @ x)
    assert_close(root @ root, x.T @ x, atol=0.05, rtol=0)


@pytest.mark.parametrize("length", [3, 9])
def test_the_reconstruction_error(draw, length):
    x, left, right = draw(length, 5), draw(2, 5), draw(2, 5)
    pooled = left @ x.T @ x @ right.T
    found = bilinear_descent.reconstruction_error(
        x[None], pooled[None, None], left[None], right[None]
    )
    assert_close(found[0, 0], (x.T @ x - left.T @ pooled @ right).square().sum())


def test_the_reconstruction_weight_keeps_more_of_the_moment():
    tokens, labels = make_up("linear", 128)

    def error(weight):
        spec = {"method": "covariance", "rank": 4, "reconstruction_weight": weight}
        form, scale = fit(spec, tokens, labels, "fixed").form, pose(tokens, labels).unit_scale
        left, right, moment = form.left / scale, form.right / scale, tokens[0].T @ tokens[0]
        return (moment - left.T @ left @ moment @ right.T @ right).norm()

    assert error(100) < 0.8 * error(0)


def test_half_the_width_in_rank_holds_a_form_with_as_many_signs_of_each_kind(draw):
    axes = torch.linalg.qr(draw(6, 6)).Q.float()
    form = axes @ torch.tensor([3.0, 2, 1, -1, -4, -5]).diag() @ axes.T
    ((left, right, weight),) = factorise(form[None], [3])
    rebuilt = left.T @ weight[0] @ right
    assert_close((rebuilt + rebuilt.T) / 2, form, atol=1e-4, rtol=0)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("way", ["tokens", "moments", "moments as on a GPU"])
def test_the_fixed_covariance_fit_is_the_plain_token_loop(monkeypatch, way, classes):
    monkeypatch.setattr(bilinear_descent, "moments_are_cheaper", lambda *_: way != "tokens")
    if way == "moments as on a GPU":
        monkeypatch.setattr(MomentSteps, "_row_by_row", MomentSteps._at_once)
    tokens, labels = make_up("linear", 70, classes)
    spec = {"method": "covariance", "rank": 4}
    found = Activations.of(tokens).outputs(fit(spec, tokens, labels, "fixed").form)

    generator, outputs = torch.Generator().manual_seed(0), found.shape[1]
    starts = [((4, 8), 8), ((4, 8), 8), ((outputs, 4, 4), 16), ((outputs,), 16)]
    left, right, weight, bias = parameters = [
        ((2 * torch.rand(shape, generator=generator) - 1) / fan_in**0.5).requires_grad_()
        for shape, fan_in in starts
    ]
    x = (
        torch.nn.utils.rnn.pad_sequence(tokens, batch_first=True)
        / torch.cat(tokens).norm(dim=1).mean()
    )
    lengths = torch.tensor([len(text) for text in tokens])

    def logits(rows):
        pooled = (x[rows] @ left.T).mT @ (x[rows] @ right.T) / lengths[rows, None, None]
        own = torch.einsum("bij,kij->bk", pooled, weight) + bias
        return own if outputs > 1 else torch.cat([0 * own, own], dim=1)

    optimiser = torch.optim.AdamW(parameters, lr=0.001, weight_decay=0.01)
    for _ in range(100):
        for rows in torch.randperm(70, generator=generator).split(64):
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(logits(rows), labels[rows]).backward()
            optimiser.step()
    assert_close(found, logits(torch.arange(70))[:, -outputs:].detach(), atol=1e-3, rtol=0)
