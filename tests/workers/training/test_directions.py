import pytest
import torch

from tests.support.activations import ROTATION, make_up, run_trials


def strongest(concept, method, recipe="tuned", signed=None):
    ((_, trial),) = run_trials(
        *make_up(concept, 500), 100, specs=[{"method": method}], recipe=recipe
    )
    found = next(d for d in trial.directions[0].directions if signed in (None, d["signed"]))
    assert torch.tensor(found["vector"]).norm() == pytest.approx(1, abs=1e-4)
    return found, torch.tensor(found["vector"])


@pytest.mark.parametrize("method", ["last", "mean", "mass_mean", "attention", "rfm"])
def test_a_planted_linear_direction_is_recovered_with_its_sign(method):
    found, vector = strongest("linear", method)
    assert (found["label"], found["signed"]) == ("1", True)
    assert vector @ (ROTATION[1] - ROTATION[0]) / 2**0.5 > 0.9


@pytest.mark.parametrize("recipe", ["fixed", "tuned"])
@pytest.mark.parametrize("method", ["quadratic", "covariance", "moment_kernel"])
def test_a_horseshoe_is_the_dominant_eigenvector(method, recipe):
    found, vector = strongest("horseshoe", method, recipe)
    assert (found["label"], found["signed"]) == ("1", False)
    assert abs(vector @ ROTATION[0]) > 0.9


def test_rfm_finds_the_horseshoes_axis():
    assert abs(strongest("horseshoe", "rfm")[1] @ ROTATION[0]) > 0.9
