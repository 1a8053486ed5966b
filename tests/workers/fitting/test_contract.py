"""What every method promises, under both recipes."""

from functools import cache
from itertools import accumulate
from types import SimpleNamespace

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from planning.footprints import footprint
from probeserve.probes.damping import Damping
from probeserve.probes.explanations import explain
from probeserve.probes.forms.base import Form
from probeserve.tokens.vocabulary import Token
from tests.support import searches
from tests.support.activations import (
    WIDTH,
    accuracy,
    as_spec,
    fit,
    head_of,
    make_up,
    make_up_categories,
    pose,
)
from tests.support.plain import assert_explains
from tests.support.probes import as_probe, running_output
from workers.activations.layer import Activations
from workers.fitting.methods.registry import METHODS
from workers.fitting.solvers import descent

SPECS = {method: {"method": method} for method in METHODS if not METHODS[method].ensemble} | {
    "corrected": {"method": "mass_mean", "corrected": True},
    "sqrt": {"method": "covariance", "normalize": "sqrt", "rank": 8},
    "reconstruction": {"method": "covariance", "reconstruction_weight": 0.1, "rank": 8},
}
TRAIN, TEST = make_up("linear", 200), make_up("linear", 100, seed=1)

pytestmark = pytest.mark.parametrize("name", SPECS)
both_recipes = pytest.mark.parametrize("recipe", ["fixed", "tuned"])


@cache
def fitted(name, recipe):
    return fit(SPECS[name], *TRAIN, recipe).form


@pytest.fixture
def short_fits(monkeypatch):
    """For a promise that does not depend on how well the probe fits. Do not call `fitted` here."""
    searches.shorten(monkeypatch.setattr)
    monkeypatch.setattr(descent, "FIXED_EPOCHS", 5)


def needed(name):
    return 0.7 if name == "last" else 0.9  # one token is far noisier than the mean of a dozen


@both_recipes
def test_two_classes_are_learned(name, recipe):
    assert accuracy(fitted(name, recipe), *TEST) >= needed(name)


@both_recipes
def test_many_classes_are_learned(name, recipe):
    form = fit(SPECS[name], *make_up("linear", 72, classes=3), recipe).form
    assert accuracy(form, *make_up("linear", 90, classes=3, seed=1)) >= needed(name) - 0.1


@both_recipes
def test_categories_are_learned_and_an_unknown_is_not_a_no(name, recipe):
    tokens, answers = make_up_categories(200)
    answers[torch.arange(200) % 3 > 0, 0] = -1  # were they noes, a yes would be the rarer answer
    found, (unseen, truth) = fit(SPECS[name], tokens, answers, recipe), make_up_categories(90, 1)
    outputs = Activations.of(unseen).outputs(found.form)
    assert roc_auc_score(truth, outputs, average=None).min() >= needed(name) - 0.1
    assert (outputs[truth[:, 0] == 1, 0] > 0).float().mean() > 0.6
    if found.by_model:  # each category's calibration reached its own weights
        problem = pose(tokens, answers)
        again = problem.held_out_outputs(problem.holdouts[0], list(map(found.by_model, range(3))))
        torch.testing.assert_close(again, found.validation, atol=0.02, rtol=0.01)


@both_recipes
def test_regression_is_learned(name, recipe):
    if SPECS[name]["method"] == "mass_mean":
        pytest.skip("it compares classes")
    form = fit(SPECS[name], TRAIN[0], 2.0 * TRAIN[1] - 1, recipe).form
    error = (Activations.of(TEST[0]).outputs(form)[:, 0] - (2.0 * TEST[1] - 1)).square().mean()
    assert error < (0.75 if name == "last" else 0.4)  # a constant would give 1


@both_recipes
def test_a_text_scores_the_same_alone_in_any_order_and_after_loading(name, recipe):
    form, tokens = fitted(name, recipe), [*TEST[0][:9], TEST[0][9][:1]]  # the last has one token
    together = Activations.of(tokens).outputs(form)
    assert together.isfinite().all()
    alone = torch.stack([form.output(x) for x in tokens])
    torch.testing.assert_close(alone, together, atol=1e-3, rtol=1e-4)
    backwards = Activations.of(tokens[::-1]).outputs(form).flip(0)
    torch.testing.assert_close(backwards, together, atol=1e-3, rtol=1e-4)
    loaded = Form.from_bytes(form.to_bytes())
    assert type(loaded) is type(form)
    torch.testing.assert_close(
        Activations.of(tokens).outputs(loaded), together, atol=1e-4, rtol=1e-5
    )


@both_recipes
def test_contributions_and_the_output_are_those_of_the_plain_formula(name, recipe):
    form, x = fitted(name, recipe), TEST[0][0]
    if not form.explains:
        with pytest.raises(TypeError, match="not a sum over tokens"):
            form.contributions(x)
        return
    contributions, output = form.contributions(x)[:, 0], Activations.of([x]).outputs(form)[0, 0]
    assert_explains(form.name, form.tensors, x, contributions, output)
    with pytest.raises(AssertionError):  # the right sum, on the wrong tokens
        assert_explains(form.name, form.tensors, x, contributions.roll(1), output)
    tokens = [Token(0, at, at + 1) for at in range(8)]
    probe, alike = SimpleNamespace(form=form, head=head_of(TEST[1])), x[:1].repeat(8, 1)
    winner = probe.head.winner(form.output(alike).tolist())
    (found,) = explain(probe, alike, [winner], tokens).values()
    assert found["within_text_term"] == pytest.approx(0, abs=1e-3)


@both_recipes
@given(st.lists(st.integers(1, 14), min_size=2, max_size=6), st.integers(0, 80))
@settings(max_examples=8)
def test_a_text_read_in_pieces_scores_as_a_whole_in_a_state_of_one_size(name, recipe, sizes, first):
    form, x = fitted(name, recipe), torch.cat(TEST[0][first : first + 20])
    state, read = None, 0
    for size in sizes:
        state, read = form.update(state, x[read : read + size]), read + size
        torch.testing.assert_close(form.read(state), form.output(x[:read]), atol=2e-3, rtol=1e-3)

    def num_bytes(state):
        return sum(part.untyped_storage().nbytes() for part in state.parts)

    assert num_bytes(form.update(state, x.repeat(20, 1))) == num_bytes(form.update(None, x[:10]))


@both_recipes
@pytest.mark.parametrize("place", [0, 10, 19])
def test_no_token_decides_a_score_by_its_norm(name, recipe, place):
    form, damping = fitted(name, recipe), Damping.measure(torch.cat(TRAIN[0][:10]))
    probe, x = as_probe(form, damping), torch.cat(TEST[0][1:9:2])[:20]
    assert running_output(probe, x) == pytest.approx(float(form.output(x)), abs=1e-5)

    sinks = 100 * x.norm(dim=1).median() * torch.cat([torch.eye(WIDTH), -torch.eye(WIDTH)])
    found = {running_output(probe, x.index_copy(0, torch.tensor(place), s[None])) for s in sinks}
    as_if_typical = form.output(x.index_copy(0, torch.tensor([place]), damping.typical))
    assert [*found] == pytest.approx([float(as_if_typical)], abs=1e-4)


@both_recipes
def test_no_part_of_a_long_text_is_ignored_for_its_position(name, recipe):
    """Two thousand tokens, for a probe that has seen twenty. `signature` reads their order too."""
    if name == "last":
        pytest.skip("the caller asks for one position")
    form, many = fitted(name, recipe), make_up("linear", 2, seed=2, lengths=(2000, 2000))[0]
    for major, minor in (many, many[::-1]):
        at_the_start = form.output(torch.cat([major[:1600], minor[:400]]))
        at_the_end = form.output(torch.cat([minor[:400], major[:1600]]))
        between_classes = (form.output(major) - form.output(minor)).abs()
        assert (at_the_start - at_the_end).abs() < 0.25 * between_classes + 0.05


@both_recipes
@given(st.lists(st.integers(1, 14), min_size=2, max_size=6), st.integers(0, 80))
@settings(max_examples=20)
def test_more_text_never_lowers_the_score_of_a_monitors_method(name, recipe, sizes, first):
    if not as_spec(SPECS[name]).never_falls:
        pytest.skip("a monitor's job warns of this method")
    form, x = fitted(name, recipe), torch.cat(TEST[0][first : first + 20])
    outputs = torch.cat([form.sign * form.output(x[:read]) for read in accumulate(sizes)])
    assert (outputs.diff() >= -1e-5).all()


@pytest.mark.usefixtures("short_fits")
def test_each_folds_own_form_gives_its_validation_outputs(name):
    spec, problem = as_spec(SPECS[name]), pose(TRAIN[0][:48], TRAIN[1][:48])
    (found,), (holdout,) = METHODS[spec.method].fit(spec, problem), problem.holdouts
    outputs = problem.held_out_outputs(holdout, [found.by_model(model) for model in range(3)])
    torch.testing.assert_close(outputs, found.validation, atol=0.02, rtol=0.01)


@both_recipes
@pytest.mark.usefixtures("short_fits")
def test_a_fit_repeats_and_leaves_the_global_generator_alone(name, recipe):
    before = torch.get_rng_state()
    first, again = (fit(SPECS[name], *TRAIN, recipe).form for _ in range(2))
    assert torch.equal(before, torch.get_rng_state())
    torch.testing.assert_close(again.tensors, first.tensors)


def test_the_stated_size_bounds_the_probe(name):
    stated = footprint(as_spec(SPECS[name]), 200, WIDTH, 1).probe
    for recipe in ("fixed", "tuned"):
        assert sum(x.numel() for x in fitted(name, recipe).tensors.values()) <= 1.1 * stated + 64


def test_huge_activations_are_learned(name):
    form = fit(SPECS[name], [x * 1e4 for x in TRAIN[0]], TRAIN[1]).form
    assert accuracy(form, [x * 1e4 for x in TEST[0]], TEST[1]) >= needed(name)


def test_texts_that_are_all_the_same_give_even_odds(name):
    form = fit(SPECS[name], [TRAIN[0][0]] * 24, TRAIN[1][:24]).form
    assert abs(float(form.output(TRAIN[0][0]))) < 0.5


def test_texts_of_one_token_are_learned(name):
    train, test = (make_up("linear", 96, seed=seed, lengths=(1, 1)) for seed in (0, 1))
    assert accuracy(fit(SPECS[name], *train).form, *test) >= 0.7


def test_nan_is_never_turned_into_a_score(name):
    x = TEST[0][0].clone()
    x[-1, 0] = torch.nan
    assert not Activations.of([x]).outputs(fitted(name, "tuned")).isfinite().any()


def test_validation_outputs_come_from_models_that_never_saw_the_row(name):
    """Random labels on few, wide texts, which any method can learn by heart."""
    spec, generator = as_spec(SPECS[name]), torch.Generator().manual_seed(0)
    tokens, labels = list(torch.randn(36, 2, 64, generator=generator)), torch.arange(36) % 2

    def held_out_auroc(leaks):
        problem = pose(tokens, labels)
        if leaks:
            problem.holdouts[0].trains_on.fill_(1)
        return roc_auc_score(labels, METHODS[spec.method].fit(spec, problem)[0].validation[:, 0])

    assert held_out_auroc(leaks=False) < 0.8 < 0.95 < held_out_auroc(leaks=True)


@both_recipes
def test_a_fit_can_be_stopped(name, recipe):
    def stop():
        raise InterruptedError

    spec = as_spec(SPECS[name])
    with pytest.raises(InterruptedError):
        METHODS[spec.method].fit(spec, pose(*TRAIN, recipe, check_stop=stop))


@pytest.mark.gpu
@both_recipes
def test_a_fit_on_the_gpu_scores_on_the_cpu(name, recipe):
    form = fit(SPECS[name], *TRAIN, recipe, device="cuda").form
    assert accuracy(Form.from_bytes(form.to_bytes()), *TEST) >= needed(name)
