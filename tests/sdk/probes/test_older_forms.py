"""Forms that 0.2.0 fitted keep their scores, except on the texts that they got wrong."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from probeserve.probes.forms.attention import AttentionForm
from probeserve.probes.forms.blend import BlendForm
from probeserve.probes.forms.rolling import UnpaddedRollingForm
from tests.support.plain import assert_explains
from tests.support.probes import as_probe, running_score

ONE = torch.ones(1)
ROLLING = UnpaddedRollingForm(0 * ONE, -ONE, 0 * ONE[None], ONE[None, None], ONE, 16 * ONE)


def attention(slope):
    """With tokens of one number, which is also their value."""
    return AttentionForm(0 * ONE, 0 * ONE, 0 * ONE[None], slope * ONE, ONE[None, None])


def text(*parts):
    """Each part is a count and a value."""
    return torch.cat([torch.full((count, 1), float(value)) for count, value in parts])


def doubt_of(running):
    return next((doubt["code"] for doubt in running.doubts()), None)


@pytest.mark.parametrize("form", [attention(0.05), attention(-0.05), attention(0), ROLLING])
@pytest.mark.parametrize("length", [1, 15, 16, 100])
def test_an_ordinary_text_scores_by_the_released_formula(form, length):
    x = torch.randn(length, 1, generator=torch.Generator().manual_seed(length))
    probe = as_probe(form)
    shares, output = probe.form.contributions(x)[:, 0], probe.form.output(x)[0]
    assert_explains(form.name, form.tensors, x, shares, output)
    assert doubt_of(running_score(probe, [x])) is None


@pytest.mark.parametrize(("length", "card"), [(512, {}), (2000, {"recipe": "fixed"})])
def test_a_steep_position_stays_on_a_text_as_long_as_it_may_have_learned_from(length, card):
    form, x = attention(-0.5), text((6, 4), (length - 6, -4))
    assert as_probe(form, **card).form.output(x) == form.output(x) > 3


@pytest.mark.parametrize("slope", [0.1, -0.1])
def test_the_position_stops_counting_where_it_alone_would_decide(slope):
    bad, fine = (1600, 4), (400, -4)
    for x in (text(bad, fine), text(fine, bad)):
        running = running_score(as_probe(attention(slope)), x.split(512))
        assert running.scores()["probabilities"]["bad"] > 0.85
        assert doubt_of(running) == "position_outweighs_text"


def test_a_blends_members_are_corrected_and_doubted_too():
    blend = BlendForm(0 * ONE, 0 * ONE, (attention(0), attention(0.1)), (0, 0))
    running = running_score(as_probe(blend), [text((1600, 4), (400, -4))])
    assert doubt_of(running) == "position_outweighs_text"
    assert running.scores()["probabilities"]["bad"] > 0.99


@given(st.lists(st.integers(1, 20), min_size=2, max_size=4), st.integers(1, 9), st.integers(0, 99))
def test_a_later_message_never_takes_back_a_flag_without_a_warning(sizes, piece, seed):
    x = 3 * torch.randn(sum(sizes), 1, generator=torch.Generator().manual_seed(seed))
    owners = [message for message, size in enumerate(sizes) for _ in range(size)]
    probe, was_flagged = as_probe(ROLLING), False
    for count in torch.tensor(sizes).cumsum(0).tolist():
        running = running_score(probe, x[:count].split(piece), owners[:count])
        is_flagged = running.scores()["flagged"]
        assert is_flagged == bool(ROLLING.output(x[:count]) > 0)
        assert (doubt_of(running) == "flag_withdrawn") == (was_flagged and not is_flagged)
        was_flagged |= is_flagged


def test_the_warning_outlasts_a_snapshot():
    probe, owners = as_probe(ROLLING), [0] * 2 + [1] * 20
    later = running_score(probe, [], owners)
    later.restore(running_score(probe, [text((2, 5), (18, -1))], owners).snapshot())
    later.feed(text((2, -1)))
    assert doubt_of(later) == "flag_withdrawn"


def test_a_flag_that_more_of_the_same_text_could_undo_comes_with_a_warning():
    probe = as_probe(ROLLING)
    assert doubt_of(running_score(probe, [text((2, 5))])) == "flag_may_be_withdrawn"
    assert doubt_of(running_score(probe, [text((16, 5))])) is None
