"""What researchers take away: embeddings, spans, and every layer."""

import json

import numpy as np
import openai
import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from probeserve import Client, ProbeserveWarning
from tests.support.api import error_of, make_rows, ok
from tests.support.models import DEPTH, WIDTH

TEXTS = ["so warm kind table", "cold"]
CHAT = [{"role": "user", "content": "so warm"}, {"role": "assistant", "content": "so cold rude"}]


@pytest.fixture(scope="module")
def plain(tiny_folder):
    """Transformers' own activations, without the start token."""
    model, tokenizer = (k.from_pretrained(tiny_folder("llama")) for k in (AutoModel, AutoTokenizer))

    @torch.no_grad()
    def read(text, layer):
        output = model(**tokenizer(text, return_tensors="pt"), output_hidden_states=True)
        return output.hidden_states[layer][0, 1:].numpy()

    return read


def test_openais_client_gets_the_models_own_activations(deployment, plain):
    with openai.OpenAI(base_url=f"{deployment.url}/v1", api_key="none", max_retries=0) as client:
        create, model = client.embeddings.create, deployment.models[0]
        means = create(input=TEXTS, model=model)  # in base64
        last = create(
            input=TEXTS[0],
            model=model,
            encoding_format="float",
            extra_body={"layer": 3, "pool": "last"},
        )
        with pytest.raises(openai.UnprocessableEntityError, match="send texts"):
            create(input=[[1, 2]], model=model)
    expected = [plain(text, DEPTH // 2) for text in TEXTS]
    np.testing.assert_allclose(
        [d.embedding for d in means.data], [x.mean(0) for x in expected], atol=1e-4
    )
    np.testing.assert_allclose(last.data[0].embedding, plain(TEXTS[0], 3)[-1], atol=1e-4)
    assert means.usage.total_tokens == sum(map(len, expected))


def test_the_sdk_gives_arrays_of_spans_conversations_and_windows(deployment, plain):
    with Client(deployment.url) as client:
        spans = [{"start": 3, "end": 12}, {"start": 3, "end": 12, "message": 1}, None]
        found = client.embed([TEXTS[0], CHAT, CHAT], spans=spans, layer=1, roles=["assistant"])
        whole = client.embed([" warm kind table"], max_tokens=2, layer=1)
        with pytest.warns(ProbeserveWarning, match="truncated"):
            cut = client.embed([" warm kind table"], max_tokens=2, layer=1, overflow="truncate")
    assert (found.shape, found.dtype) == ((3, WIDTH), np.float32)
    np.testing.assert_allclose(found[0], plain(TEXTS[0], 1)[-3:-1].mean(0), atol=1e-4)
    assert not np.allclose(found[1], found[2], atol=1e-3)
    windows = [plain(" warm kind", 1), plain(" table", 1)]
    np.testing.assert_allclose(
        [cut[0], whole[0]], [windows[0].mean(0), np.vstack(windows).mean(0)], atol=1e-4
    )


@pytest.mark.parametrize(
    ("more", "code", "field"),
    [
        ({"layer": DEPTH + 1}, "layer_unknown", "layer"),
        ({"dimensions": 8}, "invalid_request", "dimensions"),
        ({"model": "text-embedding-3-small"}, "model_unknown", "model"),
        ({"input": ["a", "\x04"]}, "text_empty", "input[1]"),
        ({"input": ["a", ""]}, "text_empty", "input[1]"),
        ({"spans": []}, "span_invalid", "spans"),
        ({"spans": [{"start": 2, "end": 99}]}, "span_invalid", "spans[0]"),
        ({"spans": [{"start": 2, "end": 3}]}, "span_invalid", "spans[0]"),
        ({"spans": [{"start": 0, "end": 2, "message": 0}]}, "span_invalid", "spans[0]"),
        ({"input": [CHAT], "spans": [{"start": 0, "end": 2}]}, "span_invalid", "spans[0]"),
        (
            {"spans": [{"start": 13, "end": 18}], "max_tokens": 2, "overflow": "truncate"},
            "no_tokens",
            "input[0]",
        ),
    ],
)
def test_what_cannot_be_embedded_is_named(embedded, more, code, field):
    error = error_of(embedded.api.post("/v1/embeddings", json={"input": TEXTS[0]} | more), 422)
    assert (error["code"], error["field"]) == (code, field)


def test_one_text_trains_and_scores_under_two_spans_with_two_labels(api):
    rows, made = [], make_rows(60)
    for one, other in zip(made[::2], made[1::2], strict=True):
        text, edge = f"{one['text']} {other['text']}", len(one["text"])
        rows.append({"text": text, "label": one["label"], "span": {"start": 0, "end": edge}})
        rows.append(
            {"text": text, "label": other["label"], "span": {"start": edge, "end": len(text)}}
        )
    dataset = ok(api.upload_file("\n".join(map(json.dumps, rows)), "rows.jsonl"), 201)
    assert [warning["code"] for warning in dataset["warnings"]] == ["spans_read"]
    job = api.train(dataset=dataset["id"], layers=[0])
    probe, test = job["result"]["best_probe"], job["result"]["probes"][0]["test"]
    assert (test["metrics"]["accuracy"]["value"], test["num_groups"]) == (1, 6)

    texts, spans = ([row[key] for row in rows[:2]] for key in ("text", "span"))
    first, second = api.predict(probe, texts, spans=spans, explain=True)
    assert (first["label"], second["label"]) == ("zebra", "apple")
    assert first["explanation"]["spans"][-1]["end"] == second["explanation"]["spans"][0]["start"]
    scored = api.finished(api.start_bulk([probe], rows))["result"]
    assert scored["probes"][0]["test"]["metrics"]["accuracy"]["value"] == 1
    refused = api.submit(dataset=dataset["id"], purpose="monitor", positive_label="apple")
    assert error_of(refused, 422)["code"] == "span_unsupported"
    outside = {"rows": [{"text": "a", "span": {"start": 0, "end": 2}}]}
    assert error_of(api.post("/v1/datasets", json=outside), 422)["code"] == "span_invalid"


def test_every_layer_and_a_blend_of_them_that_travels_as_a_file(api):
    job = api.train(make_rows(30), layers="all", specs=[{"method": "blend"}, {"method": "mean"}])
    *singles, blend = job["result"]["probes"]
    assert [probe["layers"] for probe in singles] == [[layer] for layer in range(DEPTH + 1)]
    assert (job["request"]["layers"], blend["spec_index"], len(blend["layers"])) == ("all", 0, 3)
    file = api.get(f"/v1/probes/{blend['id']}/export").content
    copy = ok(api.post("/v1/probes/import", files={"file": file}), 201)["id"]
    assert api.chances(copy, TEXTS) == api.chances(blend["id"], TEXTS)
    assert b'"format_version":"3"' in file
    path = f"/v1/probes/{copy}/directions"
    assert ok(api.get(path))["layer"] == blend["layers"][0]
    assert ok(api.get(path, params={"layer": blend["layers"][1]}))["layer"] == blend["layers"][1]
    assert error_of(api.get(path, params={"layer": 9}), 422)["code"] == "layer_unknown"
    fixed = api.submit(specs=[{"method": "blend"}], recipe="fixed")
    assert error_of(fixed, 422)["code"] == "blend_unsupported"
