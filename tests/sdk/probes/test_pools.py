"""Each pool against its form, with random weights, since a fit may leave a term at zero."""

import random

import pytest
import torch

from probeserve.probes.forms.attention import BoundedAttentionForm
from probeserve.probes.forms.blend import BlendForm
from probeserve.probes.forms.covariance import CovarianceForm
from probeserve.probes.forms.linear import LastForm, MeanForm
from probeserve.probes.forms.moment import MomentForm
from probeserve.probes.forms.network import NetworkForm
from probeserve.probes.forms.quadratic import LastQuadraticForm, QuadraticForm
from probeserve.probes.forms.rolling import RollingForm
from probeserve.probes.heads.base import Side

D, K, T = 6, 3, 40
_generator = torch.Generator().manual_seed(0)


def draw(*shape):
    return torch.randn(shape, generator=_generator)


def form_of(kind, *shapes, **more):
    return kind(draw(D), torch.zeros(K), *(draw(*shape) for shape in shapes), **more)


def attention(heads):
    shapes = (heads, D), (heads,), (heads, K, D)
    return form_of(BoundedAttentionForm, *shapes, trained_length=torch.tensor(9.0))


def rolling(heads, window):
    more = {"sign": torch.tensor([1.0, -1, 1]), "window": torch.tensor(float(window))}
    return form_of(RollingForm, (heads, D), (heads, K, D), **more)


BILINEAR = (4, D), (4, D), (K, 4, 4), (K, D)
SUMS = {
    "mean": form_of(MeanForm, (K, D)),
    "last": form_of(LastForm, (K, D)),
    "covariance": form_of(CovarianceForm, *BILINEAR),
    "quadratic": form_of(QuadraticForm, *BILINEAR),
    "last quadratic": form_of(LastQuadraticForm, *BILINEAR),
    "moment": form_of(MomentForm, (D, 4), (K, 4, 4), (K, D)),
    "attention": attention(2),
    "wide attention": attention(20),
    "network": form_of(NetworkForm, (2, 5), (2,), (2, K, 5), (D,), (5, D), (5,)),
}
RUNS = {"rolling": rolling(2, 5), "wide rolling": rolling(20, 5), "one token": rolling(2, 1)}
_members = (*SUMS.values(), *RUNS.values())
_slots = tuple(at % 2 for at in range(len(_members)))
FORMS = SUMS | RUNS | {"blend": BlendForm(torch.zeros(2 * D), torch.zeros(K), _members, _slots)}


def close(found, expected):
    torch.testing.assert_close(torch.tensor(found).float(), expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", FORMS)
def test_a_pool_gives_its_forms_output_after_each_piece(name, seed):
    form, sizes = FORMS[name], random.Random(seed)
    tokens = torch.randn(T, len(form.center), generator=torch.Generator().manual_seed(seed))
    pool, rows, count = form.new_pool(), form.project(tokens).double().numpy(), 0
    assert (form.unprojected, pool.width) == ([], rows.shape[1])
    while count < T:
        piece = rows[count : count + sizes.choice([1, 1, 1, 2, 7])]
        if len(piece) == 1:
            pool.step(tuple(piece[0]), count)
        else:
            pool.feed(piece, count)
        count += len(piece)
        close(pool.read(), form.output(tokens[:count]))
    if name in SUMS:
        close(pool.contributions(rows), form.contributions(tokens))
    for side in map(Side, range(K) if name in RUNS else ()):
        expected = form.peak(form.update(None, tokens), {}, side)
        assert pool.peak(side).start == expected.start
        close(pool.peak(side).pushes, expected.pushes)
