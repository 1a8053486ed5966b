import math
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from safetensors.torch import load
from transformers import AutoModel, AutoTokenizer

from tests.support.api import error_of, make_rows, ok
from tests.support.deployments import in_one_mode
from tests.support.plain import assert_explains


def test_probabilities_are_keyed_by_label_and_results_keep_their_order(api, probe):
    rows = make_rows(6, seed=9)  # zebra is seen first, and apple sorts first
    reply = ok(api.try_score(probe, [row["text"] for row in rows]))
    for result, row in zip(reply["results"], rows, strict=True):
        prediction = result["predictions"][probe]
        assert set(prediction) == {"probe", "label", "probabilities"}
        assert prediction["label"] == row["label"]
        assert prediction["probabilities"][row["label"]] > 0.5
        assert sum(prediction["probabilities"].values()) == pytest.approx(1)
    assert reply["usage"]["num_tokens"] == sum(r["num_tokens"] for r in reply["results"])


def test_a_request_larger_than_a_batch_scores_as_its_texts_do_alone(api, probe):
    texts = [row["text"] * (1 + at % 7) for at, row in enumerate(make_rows(400))]
    assert sum(map(len, texts)) > 32_768
    together = api.chances(probe, texts)
    for at in (0, 123, 399):
        assert api.chances(probe, [texts[at]]) == pytest.approx([together[at]], abs=1e-4)


def test_concurrent_callers_get_their_own_answers_and_their_own_errors(api, probe):
    short = api.train_probe(max_tokens=3, layers=[1])
    calls = [(name, row["text"]) for row in make_rows(30) for name in (probe, short)]
    expected = [ok(api.try_score(name, [text]))["results"][0] for name, text in calls]
    assert {result["num_tokens"] for result in expected[1::2]} == {3}

    def call(at):
        name, text = calls[at]
        return api.try_score(name, [text, "\x04"] if at % 7 == 0 else [text])

    with ThreadPoolExecutor(20) as pool:
        replies = list(pool.map(call, range(len(calls))))
    for at, ((name, _), reply, alone) in enumerate(zip(calls, replies, expected, strict=True)):
        if at % 7 == 0:
            error = error_of(reply, 422)
            assert (error["code"], error["field"]) == ("text_empty", "texts[1]")
            continue
        (result,) = ok(reply)["results"]
        assert result["num_tokens"] == alone["num_tokens"]
        chances = alone["predictions"][name]["probabilities"]
        assert result["predictions"][name]["probabilities"] == pytest.approx(chances, abs=1e-4)


def test_probes_with_different_layers_and_limits_share_a_request(api, probe):
    short, text = api.train_probe(max_tokens=3, layers=[4], alias="short"), "1 2 warm cold rude"
    body = {"probes": ["short", probe, short], "texts": [text]}
    (result,) = ok(api.post("/v1/score", json=body))["results"]
    assert list(result["predictions"]) == body["probes"]
    assert result["truncated"]
    assert result["predictions"]["short"]["probe"] == short
    for name, prediction in result["predictions"].items():
        assert [prediction["probabilities"]["zebra"]] == pytest.approx(
            api.chances(name, [text]), abs=1e-4
        )


def test_one_token_and_more_tokens_than_the_model_has_positions(api, probe):
    results = ok(api.try_score(probe, ["a", "\x01" * 127, "\x01" * 128]))["results"]
    assert [(r["num_tokens"], r["truncated"]) for r in results] == [
        (1, False),
        (127, False),
        (127, True),
    ]


@pytest.mark.parametrize(
    ("change", "status", "code", "field"),
    [
        ({"texts": ["fine", ""]}, 422, "text_empty", "texts[1]"),
        ({"probes": ["a\ud83d"]}, 422, "invalid_character", "probes[0]"),
        ({"texts": []}, 422, "invalid_request", "texts"),
        ({"texts": ["a"] * 2049}, 422, "too_many_texts", "texts"),
        ({"texts": ["a" * 600_000] * 2, "explain": True}, 422, "too_much_to_explain", "explain"),
        ({"texts": None}, 422, "content_required", None),
        ({"probes": ["nobody"]}, 404, "probe_not_found", "probes[0]"),
    ],
)
@in_one_mode
def test_bad_requests_name_the_cause(api, probe, change, status, code, field):
    body = {"probes": [probe], "texts": ["fine"], **change}
    error = error_of(api.post_json("/v1/score", body), status)
    assert (error["code"], error["field"]) == (code, field)


@pytest.mark.parametrize("text", ["so warm 😀 中文 👩‍👩‍👧 é!", "0 1 cold rude", "a<|endoftext|>b"])
def test_an_explanation_adds_up_and_covers_the_callers_text(api, probe, text):
    (prediction,) = api.predict(probe, [text], explain=True)
    explanation = prediction["explanation"]
    assert "".join(text[span["start"] : span["end"]] for span in explanation["spans"]) == text
    assert explanation["label"] == prediction["label"]
    chance = prediction["probabilities"][prediction["label"]]
    assert explanation["output"] == pytest.approx(math.log(chance / (1 - chance)), abs=1e-3)
    above_bias = pytest.approx(explanation["output"] - explanation["bias"], abs=1e-3)
    assert sum(span["contribution"] for span in explanation["spans"]) == above_bias
    assert explanation["mean_term"] + explanation["within_text_term"] == above_bias


def test_an_explanation_is_the_plain_formula_on_transformers_own_activations(
    deployment, api, probe
):
    text, folder = " warm cold rude lovely", deployment.models[0]
    ids = AutoTokenizer.from_pretrained(folder)(text, return_tensors="pt")
    x = AutoModel.from_pretrained(folder)(**ids, output_hidden_states=True).hidden_states[2][0, 1:]
    stored = load(api.get(f"/v1/probes/{probe}/export").content)
    tensors = {name.removeprefix("covariance."): tensor for name, tensor in stored.items()}
    explanation = api.predict(probe, [text], explain=True)[0]["explanation"]
    sign = 1 if explanation["label"] == "zebra" else -1
    found = [sign * span["contribution"] for span in explanation["spans"]]
    check = partial(assert_explains, "covariance", tensors, x, output=sign * explanation["output"])
    check(found)
    with pytest.raises(AssertionError):  # the right sum, on the wrong words
        check(found[::-1])


def test_an_explanation_among_many_classes_is_of_the_predicted_one(api):
    probe = api.train_probe(make_rows(45, ("zebra", "apple", "mango")), layers=[0])
    text = "0 cold table menu lunch"
    (prediction,) = api.predict(probe, [text], explain=True)
    explanation = prediction["explanation"]
    by_word = {text[s["start"] : s["end"]].strip(): s["contribution"] for s in explanation["spans"]}
    assert explanation["label"] == "mango"
    assert by_word["menu"] > 0 > by_word["cold"]
    assert explanation["within_text_term"] == pytest.approx(0, abs=1e-4)


def test_predict_blames_no_field_for_a_probe_in_its_path(api):
    error = error_of(api.post("/v1/probes/nobody/predict", json={"inputs": "a"}), 404)
    assert (error["code"], error["field"]) == ("probe_not_found", None)


def test_a_probe_that_cannot_explain_says_so(api):
    spec = {"method": "covariance", "normalize": "sqrt", "rank": 4}
    probe = api.train_probe(specs=[spec], recipe="fixed")
    capabilities = ok(api.get(f"/v1/probes/{probe}"))["capabilities"]
    assert capabilities == {"explain": False, "directions": False}
    assert error_of(api.try_score(probe, ["a"], explain=True), 422)["code"] == "explain_unsupported"
    assert (
        error_of(api.get(f"/v1/probes/{probe}/directions"), 422)["code"] == "directions_unsupported"
    )
