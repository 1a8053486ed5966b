"""The scorer when the model itself goes wrong, and what a long text costs it."""

import base64
import random
import weakref

import numpy as np
import pytest
import torch

from probeserve.errors import InvalidInput
from probeserve.probes.forms.linear import MeanForm
from probeserve.probes.probe import Probe
from probeserve.tokens.encoding import Encoded, TokenHandling
from schemas.batches import EmbedItem, Failure, ScoreBatch, ScoreItem
from schemas.embeddings import Pooling
from schemas.settings import Settings
from workers.activations.cache import ActivationCache
from workers.activations.extraction import Extraction
from workers.activations.loading import load_transformer
from workers.scoring.embeddings import embed
from workers.scoring.scorer import Scorer

HANDLING = TokenHandling(max_tokens=20)


@pytest.fixture
def model(tiny_folder):
    return load_transformer(tiny_folder("llama"), device="cpu")


def score(model, *texts, cache_mb=0, **options):
    card = {"id": "p", "layers": [2], "task": "regression", "labels": [], "threshold": None}
    card |= {"positive_label": None}
    form = MeanForm(torch.zeros(32), torch.zeros(1), torch.ones(1, 32))
    scorer = Scorer(Settings(prefix_cache_mb=cache_mb), None, model)
    scorer.probes = {"p": Probe(card | HANDLING._asdict(), form.to_bytes(), "cpu")}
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


@pytest.mark.parametrize("cache_mb", [0, 1])
def test_a_text_that_cannot_fit_in_memory_fails_alone(model, cache_mb):
    walk = model.forward._walk

    def cramped(ids, *more):
        if len(ids) > 9:
            raise torch.OutOfMemoryError
        return walk(ids, *more)

    model.forward._walk = cramped
    found = score(model, " warm", " cold" * 12, " kind", cache_mb=cache_mb)
    assert found == ["scored", "out_of_memory", "scored"]


@pytest.mark.parametrize("cache_mb", [0, 1])
def test_a_long_text_holds_no_more_activations_than_a_short_one(model, cache_mb):
    walk, alive, most = model.forward._walk, weakref.WeakSet(), []

    def watched(*arguments):
        for layer, x in walk(*arguments):
            alive.add(x.untyped_storage())
            most[-1] = max(most[-1], sum(storage.nbytes() for storage in alive))
            yield layer, x

    model.forward._walk = watched
    for count in (3000, 12_000):
        most.append(0)
        text = "".join(random.Random(0).choices([" warm", " cold", " kind"], k=count))
        assert score(model, text, cache_mb=cache_mb, overflow="window") == ["scored"]
    assert most[1] <= 1.05 * most[0] < 3000 * 32 * 4


def test_embedding_a_text_goes_through_its_windows_a_fixed_number_of_times(model, monkeypatch):
    counted, count = [], Encoded.num_pooled.fget
    monkeypatch.setattr(
        Encoded, "num_pooled", property(lambda text: counted.append(text) or count(text))
    )

    def vector(text):
        item = EmbedItem(pooling=Pooling(layer=0, max_tokens=1), content=text)
        return np.frombuffer(base64.b64decode(embed(model, {0: item})[0].vector), "<f4")

    many = vector(" warm cold" * 100)
    assert len(counted) == 1
    assert many == pytest.approx((vector(" warm") + vector(" cold")) / 2, abs=1e-5)
