"""The scorer when the model itself goes wrong."""

import pytest
import torch

from probeserve.errors import InvalidInput
from probeserve.probes.forms.linear import MeanForm
from probeserve.probes.probe import Probe
from probeserve.tokens.encoding import TokenHandling
from schemas.batches import Failure, ScoreBatch, ScoreItem
from schemas.settings import Settings
from workers.activations.cache import ActivationCache
from workers.activations.extraction import Extraction
from workers.activations.loading import load_transformer
from workers.scoring.scorer import Scorer

HANDLING = TokenHandling(max_tokens=20)


@pytest.fixture
def model(tiny_folder):
    return load_transformer(tiny_folder("llama"), device="cpu")


def score(model, *texts):
    card = {"id": "p", "layers": [2], "task": "regression", "labels": [], "threshold": None}
    form = MeanForm(torch.zeros(32), torch.zeros(1), torch.ones(1, 32))
    scorer = Scorer(Settings(), None, model)
    scorer._probes = {"p": Probe(card | HANDLING._asdict(), form.to_bytes(), "cpu")}
    reply = scorer.score(ScoreBatch(items=[ScoreItem(probes=["p"], content=t) for t in texts]))
    return [o.error.code if isinstance(o, Failure) else "scored" for o in reply.outcomes]


def test_activations_that_are_not_finite_are_a_named_error_of_that_text_alone(model, tmp_path):
    bad = model.encoder.encode(" cold", HANDLING)
    model.forward._embed.weight[bad.windows[0].ids[1]] = torch.inf
    assert score(model, " warm", " cold", " kind") == ["scored", "activations_not_finite", "scored"]
    extraction = Extraction(model, ActivationCache(tmp_path, 1 << 20), [bad], [2], False)
    with pytest.raises(InvalidInput, match="not finite"), extraction.run(lambda *_: None):
        pass


def test_a_text_that_cannot_fit_in_memory_fails_alone(model):
    forward = model.forward

    def cramped(windows, layers):
        if any(len(window.ids) > 9 for window in windows):
            raise torch.OutOfMemoryError
        return forward(windows, layers)

    cramped.max_padding, model.forward = None, cramped
    assert score(model, " warm", " cold" * 12, " kind") == ["scored", "out_of_memory", "scored"]
