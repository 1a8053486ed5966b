"""Forms that tag, against plain loops; and a text in windows, against the same text whole."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from probeserve.probes.forms.base import Form
from probeserve.probes.forms.tokens import TokenLinearForm, TokenQuadraticForm
from probeserve.probes.heads import make_head
from probeserve.probes.running_tags import RunningTags
from probeserve.tokens.vocabulary import Token
from tests.support.comparing import assert_holds
from tests.support.probes import as_tagger, random_network

WIDTH = 5
TOKENS = 4 * torch.randn(9, WIDTH, generator=torch.Generator().manual_seed(1))
STRINGS = [0, 0, 0, 0, 0, 1, 2, 2, 2]
gelu = np.vectorize(lambda x: x * (1 + math.erf(x / 2**0.5)) / 2)


def features(form, member):
    standard = np.clip(((TOKENS - form.center) * form.gain).numpy(), -8, 8)
    assert (np.abs(standard) == 8).any()
    return standard @ form.weight[member].numpy().T + form.offset[member].numpy()


def assert_gives(form, by_member):
    form = Form.from_bytes(form.to_bytes())
    found = form.token_outputs(form.features(TOKENS), torch.tensor(STRINGS))
    expected = np.mean(by_member, 0) + form.bias.numpy()
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_the_linear_and_the_quadratic_form():
    of = random_network(WIDTH)
    linear = TokenLinearForm(of.center, of.bias, of.gain, of.weight[:, :4], of.offset[:, :4])
    assert_gives(linear, [features(linear, m) for m in range(3)])
    form = TokenQuadraticForm(of.center, of.bias, of.gain, of.weight, of.offset, of.readout[:, :1])
    pairs = [(features(form, m), form.readout[m, 0].numpy()) for m in range(3)]
    assert_gives(form, [x[:, :4] + np.outer(x[:, 4] * x[:, 5], out) for x, out in pairs])


@pytest.mark.parametrize("lookahead", [0, 2, 12])
def test_the_network_reads_neighbours_within_a_string(lookahead):
    form, by_member = random_network(WIDTH, lookahead), []
    for member in range(3):
        units, rows = gelu(features(form, member)), []
        for at, string in enumerate(STRINGS):
            near = [k for k, s in enumerate(STRINGS) if s == string and abs(k - at) <= lookahead]
            mixed = sum(units[k] @ form.kernel[member, k - at + lookahead].numpy() for k in near)
            rows.append((units[at] + gelu(mixed)) @ form.readout[member].numpy())
        by_member.append(rows)
    assert_gives(form, by_member)
    assert_gives(form.member(1), by_member[1:2])


@pytest.mark.parametrize("sizes", [[1], [2], [3, 1, 40], [66], [200, 70]])
def test_the_context_is_each_units_maximum_over_64_tokens_on_each_side(sizes):
    form = Form.from_bytes(random_network(WIDTH, lookahead=0, context=True).to_bytes())
    strings = np.arange(len(sizes)).repeat(sizes)
    given = torch.randn(3, len(strings), 6, generator=torch.Generator().manual_seed(2))
    units, kernel, expected = gelu(given.numpy()), form.kernel.numpy(), []
    for at, string in enumerate(strings):
        near = [k for k, other in enumerate(strings) if other == string and abs(k - at) <= 64]
        mixed = units[:, at, None] @ kernel[:, 0] + units[:, near].max(1)[:, None] @ kernel[:, 1]
        expected.append((units[:, at, None] + gelu(mixed)) @ form.readout.numpy())
    for in_training in (False, True):
        found = form.by_member(given.requires_grad_(in_training), torch.from_numpy(strings))
        np.testing.assert_allclose(found.detach(), np.concatenate(expected, 1), atol=1e-4)


def test_the_loss_is_that_of_the_class_and_of_the_beginning_within_tags():
    outputs, targets = TOKENS[None, :3, :4], torch.tensor([[0, 0], [2, 1], [1, 0]])
    head = make_head("tagging", ["A", "B"])
    (a, b, begins), found = head.link(outputs[0]).double().T, head.losses(outputs, targets)[0]
    chances = [1 - a[0] - b[0], b[1] * begins[1], a[2] * (1 - begins[2])]
    np.testing.assert_allclose((-found).exp(), chances, atol=1e-6)


SIZES = st.lists(st.integers(1, 7) | st.integers(60, 140), min_size=1, max_size=8)


@given(SIZES, st.integers(0, 3), st.booleans(), st.data())
def test_windows_and_snapshots_change_no_tag(sizes, lookahead, context, data):
    count, probe = sum(sizes), as_tagger(random_network(WIDTH, lookahead, context=context))
    split = data.draw(st.integers(0, count))
    chat = [{"role": "user", "content": "a " * size} for size in (split, count - split)]
    places = [(0, k) for k in range(split)] + [(1, k) for k in range(count - split)]
    tokens = [Token(0, 2 * k, 2 * k + 2, message) for message, k in places]
    activations = torch.randn(count, WIDTH, generator=torch.Generator().manual_seed(count))
    whole, first, resumed = (RunningTags(probe, chat, tokens) for _ in range(3))
    whole.feed(activations)

    windows, snapshots = activations.split(sizes), []
    num_saved = data.draw(st.integers(1, len(sizes)))
    for window in windows[:num_saved]:
        first.feed(window)
        snapshots.append(first.snapshot())
    resumed.restore(*snapshots)
    for window in windows[num_saved:]:
        resumed.feed(window)
    assert_holds(resumed.prediction(), whole.prediction(), within=1e-5)
