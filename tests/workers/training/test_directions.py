import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from examples.steer import steered
from probeserve.tokens.encoding import TokenHandling
from tests.support.activations import ROTATION, make_up, run_trials
from tests.support.models import PRETRAINED, REVIEWS


def strongest(concept, method, recipe="tuned", signed=None):
    ((_, trial),) = run_trials(
        *make_up(concept, 500), 100, specs=[{"method": method}], recipe=recipe
    )
    found = next(d for d in trial.directions if signed in (None, d["signed"]))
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


def test_a_sentiment_direction_steers_a_real_model(pretrained):
    texts = [
        pretrained.encoder.encode(row["text"], TokenHandling(max_tokens=64)) for row in REVIEWS
    ]
    by_row = dict(pretrained.stream(texts, [15]))
    labels = torch.tensor([int(row["label"] == "positive") for row in REVIEWS])
    tokens = [by_row[row][15] for row in range(len(texts))]
    ((_, trial),) = run_trials(tokens, labels, 10, specs=[{"method": "mean"}])
    push = 0.3 * trial.typical_norm * torch.tensor(trial.directions[0]["vector"])

    tokenizer = AutoTokenizer.from_pretrained(PRETRAINED)
    model = AutoModelForCausalLM.from_pretrained(PRETRAINED, dtype=torch.float32)
    prompt = tokenizer("<|endoftext|>I saw the film last night, and it was", return_tensors="pt")
    good, bad = tokenizer([" great", " terrible"])["input_ids"]

    def preference(sign):
        with steered(model, 15, sign * push), torch.no_grad():
            logits = model(**prompt).logits[0, -1]
        return float(logits[good] - logits[bad])

    assert preference(-1) + 0.25 < preference(0) < preference(1) - 0.25
