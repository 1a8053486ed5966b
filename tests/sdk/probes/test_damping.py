"""An ordinary token is left as it is, and one of outlying norm becomes a typical one."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from probeserve.probes.damping import Damping

SAMPLE = 3 + torch.randn(100, 16, generator=torch.Generator().manual_seed(0))
DAMPING = Damping.measure(SAMPLE)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_ordinary_tokens_keep_every_bit(dtype):
    tokens = (2 * SAMPLE).to(dtype)
    assert torch.equal(DAMPING.apply(tokens).tokens, tokens)


@given(st.floats(0.5, 1e30), st.integers(0, 99))
def test_a_token_fades_smoothly_and_once(excess, row):
    """The activation cache holds damped tokens, which a probe then damps again."""
    token = SAMPLE[row, None] / SAMPLE[row].norm() * DAMPING.limit * excess
    damped = DAMPING.apply(token).tokens
    assert damped.norm() <= DAMPING.limit * (1 + 1e-5)
    torch.testing.assert_close(DAMPING.apply(damped).tokens, damped, atol=1e-4, rtol=1e-5)
    assert (DAMPING.apply(token * 1.001).tokens - damped).norm() < 0.005 * DAMPING.limit
    assert excess < 2.001 or torch.equal(damped, DAMPING.typical)


def test_rare_sinks_never_raise_the_limit_and_common_ones_only_for_an_older_probe():
    def limit_with(count, scale, **options):
        sample = torch.cat([scale * SAMPLE[:count], SAMPLE])
        return float(Damping.measure(sample, **options).limit / DAMPING.limit)

    assert limit_with(3, 1000) == limit_with(3, 1000, keeps_common_sinks=True) < 1.2
    assert limit_with(4, 5) == limit_with(4, 5, keeps_common_sinks=True) > 3
    assert limit_with(4, 1000) < 10 < 500 < limit_with(4, 1000, keeps_common_sinks=True)


def test_each_layer_of_a_blend_has_its_own_limit():
    large = Damping.measure(100 * SAMPLE)
    tokens = 100 * SAMPLE[:1].repeat(1, 2)
    damped = Damping.side_by_side([DAMPING, large]).apply(tokens).tokens
    assert torch.equal(damped, torch.cat([DAMPING.typical, tokens[:, 16:]], 1))


@pytest.mark.parametrize("value", [torch.nan, torch.inf])
def test_what_is_not_finite_stays_so(value):
    assert (
        not DAMPING.apply(SAMPLE[:1].index_fill(1, torch.tensor(0), value)).tokens.isfinite().all()
    )


@pytest.mark.parametrize("sample", [SAMPLE[:3], 0 * SAMPLE, torch.nan * SAMPLE])
def test_a_sample_that_tells_nothing_damps_nothing(sample):
    assert torch.equal(Damping.measure(sample).apply(1e6 * SAMPLE).tokens, 1e6 * SAMPLE)
