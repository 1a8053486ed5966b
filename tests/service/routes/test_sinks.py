"""A token of huge norm decides nothing, by any route to a score, for new probes or older ones."""

from dataclasses import replace

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from probeserve import load_probe
from probeserve.probes import file as probe_file
from probeserve.probes.forms.attention import AttentionForm
from probeserve.probes.weights import Weights
from tests.support.api import make_rows, ok
from tests.support.deployments import Deployment
from tests.support.models import save_tiny_model

SINKS = "~^"  # they end a text, so the tokens before them are the same
TEXTS = [f"warm and kind{sink}" for sink in SINKS]
SPECS = [{"method": name} for name in ("mean", "last", "attention", "rolling", "blend")]

pytestmark = pytest.mark.filterwarnings("ignore:start_token_pooled")


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    folder = save_tiny_model("llama", tmp_path_factory.mktemp("sinks") / "model")
    model, tokenizer = (k.from_pretrained(folder) for k in (AutoModelForCausalLM, AutoTokenizer))
    model.get_input_embeddings().weight.data[tokenizer.convert_tokens_to_ids([*SINKS])] *= 1000
    model.base_model.save_pretrained(folder)
    return model, tokenizer


@pytest.fixture(scope="module")
def service(own, tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("run"), [own[0].name_or_path], forked=True) as running:
        yield running.api


@pytest.fixture(scope="module")
def probes(service):
    job = service.train(make_rows(30), specs=SPECS, layers=[1, 2])
    return [probe["id"] for probe in job["result"]["probes"] if probe["layers"] != [1]]


def zebra(predictions):
    return [one["probabilities"]["zebra"] for one in predictions]


def exported(service, probe, folder, is_older):
    (path := folder / probe).write_bytes(service.get(f"/v1/probes/{probe}/export").content)
    if is_older:
        stored = probe_file.read(path)
        weights = Weights.from_bytes(stored.weights)._replace(damping=None).to_bytes()
        path.write_bytes(probe_file.write(stored._replace(weights=weights)))
    return path


@pytest.mark.parametrize("is_older", [False, True])
def test_which_sink_a_text_has_makes_no_difference(service, probes, own, tmp_path, is_older):
    model, tokenizer = own
    for trained in probes:
        expected = pytest.approx(service.chances(trained, TEXTS[:1]) * 2, abs=1e-4)
        path = exported(service, trained, tmp_path, is_older)
        probe = ok(service.post("/v1/probes/import", files={"file": path.read_bytes()}), 201)["id"]
        assert service.chances(probe, TEXTS) == expected

        job = service.finished(service.start_bulk([probe], [{"text": text} for text in TEXTS]))
        rows = service.all_of(f"/v1/jobs/{job['id']}/results")
        assert zebra(row["predictions"][probe] for row in rows) == expected

        assert zebra(load_probe(path).score(model, tokenizer, TEXTS)) == expected
        with load_probe(path).watch(model, tokenizer, prompts=TEXTS) as watch:
            model(**tokenizer(TEXTS, return_tensors="pt"))
        assert zebra(watch.predictions) == expected


@torch.no_grad()
def test_a_callers_own_activations_are_damped_or_the_caller_is_told(service, probes, own, tmp_path):
    model, tokenizer = own
    hidden = model(**tokenizer(TEXTS[0], return_tensors="pt"), output_hidden_states=True)
    activations = {2: hidden.hidden_states[2][0, 1:]}
    found = load_probe(exported(service, probes[0], tmp_path, False)).score_activations(activations)
    assert zebra([found]) == pytest.approx(service.chances(probes[0], TEXTS[:1]), abs=1e-4)
    with pytest.warns(UserWarning, match="sink_not_damped"):
        load_probe(exported(service, probes[0], tmp_path, True)).score_activations(activations)


def test_which_sink_the_training_rows_have_makes_no_difference(service):
    found = []
    for sink in SINKS:
        rows = [row | {"text": row["text"] + sink, "split": "train"} for row in make_rows(30)]
        found.append(service.chances(service.train_probe(rows, recipe="fixed"), ["warm but cold"]))
    assert found[0] == pytest.approx(found[1], abs=1e-4)


def test_an_older_probe_says_when_only_training_again_would_help(service, probes, own, tmp_path):
    stored = probe_file.read(path := exported(service, probes[2], tmp_path, is_older=True))
    tensors = Weights.from_bytes(stored.weights).form.tensors
    del tensors["trained_length"]
    steep = AttentionForm(**tensors | {"position": torch.ones_like(tensors["position"])})
    path.write_bytes(probe_file.write(stored._replace(weights=steep.to_bytes())))
    probe = ok(service.post("/v1/probes/import", files={"file": path.read_bytes()}), 201)["id"]

    texts, code = ["warm", "so warm " * 20], "position_outweighs_text"
    short, long = ok(service.try_score(probe, texts))["results"]
    assert ("warnings" in short, long["warnings"][0]["code"]) == (False, code)
    job = service.finished(service.start_bulk([probe], [{"text": text} for text in texts]))
    assert code in {warning["code"] for warning in job["warnings"]}
    model, tokenizer = own
    with pytest.warns(UserWarning, match=code):
        load_probe(path).score(model, tokenizer, texts)
    with pytest.warns(UserWarning, match=code), load_probe(path).watch(model, tokenizer):
        model(**tokenizer(texts[1], return_tensors="pt"))


def test_steering_is_not_taken_for_the_model_and_a_push_too_far_is_named(
    service, probes, own, tmp_path
):
    path, texts = exported(service, probes[0], tmp_path, is_older=True), ["warm and kind"]
    probe = load_probe(path)
    with probe.steer(own[0], 20, label="zebra"), pytest.warns(UserWarning, match="tokens_damped"):
        probe.score(*own, texts)
    assert probe.score(*own, TEXTS) == load_probe(path).score(*own, TEXTS)


def test_a_scoring_job_gives_a_probe_the_sinks_that_it_keeps(service, probes, tmp_path):
    """The activation cache has these texts by now, without their sinks."""
    stored = probe_file.read(exported(service, probes[0], tmp_path, is_older=False))
    form, damping = Weights.from_bytes(stored.weights)
    weights = Weights(form, replace(damping, limit=1e4 * damping.limit)).to_bytes()
    file = probe_file.write(stored._replace(weights=weights))
    probe = ok(service.post("/v1/probes/import", files={"file": file}), 201)["id"]
    job = service.finished(service.start_bulk([probe], [{"text": text} for text in TEXTS]))
    found = zebra(
        row["predictions"][probe] for row in service.all_of(f"/v1/jobs/{job['id']}/results")
    )
    assert found == pytest.approx(service.chances(probe, TEXTS), abs=1e-4)
    assert found != pytest.approx(service.chances(probes[0], TEXTS), abs=1e-4)
