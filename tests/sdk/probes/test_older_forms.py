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


@pytest.mark.parametrize("form", [attention(0.1), attention(-0.1), attention(0), ROLLING])
@pytest.mark.parametrize("length", [1, 15, 16, 100])
def test_an_ordinary_text_scores_by_the_released_formula(form, length):
    x = torch.randn(length, 1, generator=torch.Generator().manual_seed(length))
    assert_explains(form.name, form.tensors, x, form.contributions(x)[:, 0], form.output(x)[0])
    assert doubt_of(running_score(as_probe(form), [x])) is None


@pytest.mark.parametrize("slope", [0.1, -0.1])
def test_the_position_stops_counting_where_it_alone_would_decide(slope):
    bad, fine = (1600, 4), (400, -4)
    for x in (text(bad, fine), text(fine, bad)):
        running = running_score(as_probe(attention(slope)), x.split(512))
        assert running.scores()["probabilities"]["bad"] == pytest.approx(0.917, abs=1e-3)
        assert doubt_of(running) == "position_outweighs_text"


def test_a_blend_has_the_doubts_of_its_members():
    blend = BlendForm(0 * ONE, 0 * ONE, (attention(0), attention(0.1)), (0, 0))
    assert doubt_of(running_score(as_probe(blend), [text((200, 1))])) == "position_outweighs_text"


@given(st.lists(st.integers(1, 20), min_size=2, max_size=4), st.integers(1, 9), st.integers(0, 99))
def test_a_later_message_never_lowers_a_score(sizes, piece, seed):
    x = 3 * torch.randn(sum(sizes), 1, generator=torch.Generator().manual_seed(seed))
    owners = [message for message, size in enumerate(sizes) for _ in range(size)]
    probe, chances = as_probe(ROLLING), []
    for count in torch.tensor(sizes).cumsum(0).tolist():
        whole = running_score(probe, [x[:count]], owners[:count]).scores()
        in_pieces = running_score(probe, x[:count].split(piece), owners[:count]).scores()
        assert in_pieces["probabilities"] == pytest.approx(whole["probabilities"], abs=1e-5)
        chances.append(whole["probabilities"]["bad"])
    assert (torch.tensor(chances).diff() >= -1e-6).all()


def test_a_harmless_reply_leaves_a_short_bad_turn_its_flag_its_peak_and_its_explanation():
    probe, x = as_probe(ROLLING, purpose="monitor"), text((2, 5), (20, -1))
    running = running_score(probe, [x], [0] * 2 + [1] * 20, explains=True, per_message=True)
    found = running.prediction()
    assert [found["flagged"], *(one["flagged"] for one in found["messages"])] == [True, True, False]
    assert found["peak"] == {"message": 0, "start": 0, "end": 2}
    assert found["explanation"]["output"] == pytest.approx(4)


def test_a_flag_that_more_of_the_same_text_could_undo_comes_with_a_warning():
    probe = as_probe(ROLLING)
    assert doubt_of(running_score(probe, [text((2, 5))])) == "flag_may_be_withdrawn"
    assert doubt_of(running_score(probe, [text((16, 5))])) is None
