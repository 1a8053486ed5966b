"""The scorer when the model itself goes wrong."""

import weakref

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


def score(model, *texts, **options):
    card = {"id": "p", "layers": [2], "task": "regression", "labels": [], "threshold": None}
    card |= {"positive_label": None}
    form = MeanForm(torch.zeros(32), torch.zeros(1), torch.ones(1, 32))
    scorer = Scorer(Settings(), None, model)
    scorer._probes = {"p": Probe(card | HANDLING._asdict(), form.to_bytes(), "cpu")}
    items = [ScoreItem(probes=["p"], content=text, **options) for text in texts]
    reply = scorer.score(ScoreBatch(items=items))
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


def test_a_long_text_holds_no_more_activations_than_a_short_one(model):
    forward, alive, most = model.forward, weakref.WeakSet(), []

    def watched(windows, layers):
        by_layer = forward(windows, layers)
        alive.add(by_layer[2].untyped_storage())
        most[-1] = max(most[-1], sum(storage.nbytes() for storage in alive))
        return by_layer

    watched.max_padding, model.forward = None, watched
    for count in (3000, 12_000):
        most.append(0)
        assert score(model, " warm" * count, overflow="window") == ["scored"]
    assert most[0] == most[1] < 3000 * 32 * 4
