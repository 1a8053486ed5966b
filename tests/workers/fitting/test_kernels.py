from itertools import combinations, product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal
from torch.testing import assert_close

from probeserve.probes.forms import bhattacharyya, rfm
from probeserve.probes.forms.signature import tuple_means
from tests.support.activations import accuracy, fit, make_up, pose
from workers.activations.layer import Activations
from workers.fitting.moments import search
from workers.fitting.moments.grams import MomentGram, PairwiseGram, cheaper_gram
from workers.fitting.moments.packing import Packing


def centred(gram):
    return gram - gram.mean(0) - gram.mean(1, keepdim=True) + gram.mean()


def moment_gram(way, tokens, landmarks=None, gains=None):
    problem = pose(tokens, torch.arange(len(tokens)) % 2, "fixed")
    gains = torch.ones(tokens[0].shape[1]) if gains is None else gains
    return way(problem, landmarks or list(range(len(tokens))), lambda x: x, [gains])


def bhattacharyya_gram(tokens, ridge=0.1):
    means, covariances = map(torch.stack, zip(*map(bhattacharyya.gaussian, tokens), strict=True))
    covariances = covariances + ridge * torch.eye(means.shape[1])
    others = means, covariances, bhattacharyya.half_log_det(covariances)
    return torch.stack(
        [bhattacharyya.kernel(*own, *others) for own in zip(means, covariances, strict=True)]
    )


@pytest.mark.parametrize("way", [PairwiseGram, MomentGram])
def test_the_moment_kernel_is_the_frobenius_formula(way):
    tokens = [x / 30 for x in make_up("linear", 150, lengths=(1, 12))[0]]
    landmarks, gains = list(range(5, 145)), torch.linspace(0.5, 2, 8)
    scaled = [(x * gains).double() for x in tokens]
    expected = torch.tensor(
        [[(scaled[j] @ x.T).square().mean() for j in landmarks] for x in scaled]
    )
    gram = moment_gram(way, tokens, landmarks, gains)
    assert_close(centred(gram.kernels[0]).double(), centred(expected), atol=1e-3, rtol=1e-3)

    moments = torch.stack([x.T @ x / len(x) for x in tokens])
    alpha = torch.linspace(-1, 1, 140)[None]
    assert_close(
        gram.combine(alpha)[0],
        torch.einsum("l,lij->ij", alpha[0], moments[landmarks]),
        atol=1e-4,
        rtol=1e-4,
    )
    assert_close(gram.typical, moments.mean(0))


def test_the_way_is_chosen_by_cost():
    landmarks = list(range(1000))
    assert cheaper_gram([300] * 1000, landmarks, 576) is MomentGram
    assert cheaper_gram([8] * 1000, landmarks, 576) is PairwiseGram


@pytest.mark.parametrize("recipe", ["fixed", "tuned"])
def test_both_ways_give_the_same_probe(monkeypatch, recipe):
    tokens, labels = make_up("cooccurrence", 60, lengths=(3, 4))
    outputs = []
    for way in (PairwiseGram, MomentGram):
        monkeypatch.setattr(search, "cheaper_gram", lambda *_, way=way: way)
        outputs.append(
            Activations.of(tokens).outputs(fit("moment_kernel", tokens, labels, recipe).form)
        )
    assert_close(*outputs, atol=0.1, rtol=0.05)


def test_the_bhattacharyya_kernel_is_the_integral():
    generator = torch.Generator().manual_seed(0)
    tokens = [
        torch.randn(n, 2, generator=generator) * size + 1 for n, size in [(9, 1), (4, 2), (1, 1)]
    ]
    axis = np.linspace(-15, 15, 601)
    grid = np.stack(np.meshgrid(axis, axis), -1)
    densities = [
        multivariate_normal(x.mean(0), np.cov(x.T, ddof=0) + 0.1 * np.eye(2)).pdf(grid)
        for x in tokens
    ]
    expected = [[np.sqrt(p * q).sum() * 0.05**2 for q in densities] for p in densities]
    assert bhattacharyya_gram(tokens).numpy() == pytest.approx(np.array(expected), abs=1e-4)


def test_the_signatures_features_give_the_truncated_signature_kernel():
    """With one product for each choice of axes, the low-rank form is the whole signature."""
    generator = torch.Generator().manual_seed(0)
    x, y = torch.randn(5, 2, generator=generator), torch.randn(4, 2, generator=generator)
    functionals = torch.eye(2)[torch.cartesian_prod(*[torch.arange(2)] * 3).T]  # [3, 8, 2]

    def kernel(a, b):
        one, other = (tuple_means(functionals @ z.T, torch.tensor(len(z)))[2] for z in (a, b))
        return float(one.sum(-1) @ other.sum(-1))

    pairs = list(product(combinations(range(5), 3), combinations(range(4), 3)))
    expected = np.mean([float((x[list(s)] * y[list(t)]).sum(1).prod()) for s, t in pairs])
    assert kernel(x, y) == pytest.approx(expected, rel=1e-4)
    assert kernel(x.flip(0), y) != pytest.approx(expected, rel=0.05)


def laplace_gram(tokens):
    means = Activations.of(tokens).mean
    return rfm.laplace(means, means)


GRAMS = {
    "pairwise": lambda tokens: moment_gram(PairwiseGram, tokens).kernels[0],
    "moments": lambda tokens: moment_gram(MomentGram, tokens).kernels[0],
    "bhattacharyya": bhattacharyya_gram,
    "rfm": laplace_gram,
}


@pytest.mark.parametrize("name", GRAMS)
@given(
    lengths=st.lists(st.integers(1, 12), min_size=2, max_size=15),
    width=st.integers(1, 10),
    size=st.sampled_from([0.01, 1, 5]),
    seed=st.integers(0, 1000),
)
def test_a_gram_matrix_is_positive_semi_definite(name, lengths, width, size, seed):
    generator = torch.Generator().manual_seed(seed)
    tokens = [size * torch.randn(length, width, generator=generator) for length in lengths]
    assert is_a_gram_matrix(GRAMS[name]([*tokens, tokens[0]]))


def test_a_likeness_that_is_no_kernel_would_show():
    tokens = list(torch.randn(15, 3, 2, generator=torch.Generator().manual_seed(0)))
    assert not is_a_gram_matrix(torch.exp(-(laplace_gram(tokens).log() ** 4)))


def is_a_gram_matrix(gram):
    tolerance = 1e-4 * float(gram.abs().max())
    is_symmetric = (gram - gram.T).abs().max() <= tolerance
    return is_symmetric and torch.linalg.eigvalsh(gram.double())[0] >= -tolerance


@pytest.mark.parametrize(
    ("method", "concept"),
    [("moment_kernel", "cooccurrence"), ("bhattacharyya", "cooccurrence"), ("rfm", "horseshoe")],
)
def test_with_landmarks_a_probe_stops_growing_and_still_learns(method, concept):
    spec = {"method": method, "landmarks": 48}
    small, large = (fit(spec, *make_up(concept, count)).form for count in (60, 300))
    assert len(large.to_bytes()) == len(small.to_bytes())
    assert accuracy(large, *make_up(concept, 200, seed=1)) > 0.9


@pytest.mark.parametrize("width", [1, 64, 200, 333])
def test_packing_keeps_matrices_inner_products_and_gradients(width):
    generator, packing = torch.Generator().manual_seed(0), Packing(width, torch.device("cpu"))
    x, y = torch.randn(2, 2, width, 5, generator=generator, dtype=torch.double)
    a, b = (packing.weigh(packing.blocks(z, z)) for z in (x, y))
    assert_close(packing.unpack(a), x @ x.mT)
    assert_close((a * b).sum(1), (x.mT @ y).square().sum((1, 2)))
    x.requires_grad_()
    packing.blocks(x, x).backward(packing.weigh(b))
    assert_close(x.grad, 2 * y @ y.mT @ x, atol=1e-4, rtol=1e-5)
