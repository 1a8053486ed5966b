"""The prefix cache over HTTP, and moderation through OpenAI's own client."""

import openai
import pytest

from tests.support.api import Api, make_rows, ok

GOOD, BAD = (row["text"] for row in make_rows(2, seed=5))


def test_a_text_that_is_sent_again_is_counted_as_cached(api, probe):
    before, text = api.metric("cached_tokens_total"), "a text of its own" + " table" * 20
    first, second = (ok(api.try_score(probe, [t]))["usage"] for t in (text, text + " cold"))
    assert (first["num_cached_tokens"], second["num_cached_tokens"]) == (0, first["num_tokens"])
    assert api.metric("cached_tokens_total") - before == first["num_tokens"]
    assert api.metric("prefix_cache_bytes") > 0


def test_each_key_has_its_own_cache_and_a_score_key_may_moderate(guarded):
    probe, counts = guarded.api.train_probe(positive_label="apple"), []
    for key in ("score-key", "spare-key", "score-key"):
        with Api(guarded.url, key) as api:
            counts.append(ok(api.try_score(probe, [" menu" * 20]))["usage"]["num_cached_tokens"])
            ok(api.post("/v1/moderations", json={"input": GOOD, "model": probe}))
    assert counts == [0, 0, 20]


@pytest.fixture(scope="module")
def moderate(api):
    api.train(alias="moderation", positive_label="apple", target_fpr=0.1)
    api.train(make_rows(60, ("zebra", "apple", "mango")), alias="praise", positive_label="zebra")
    with openai.OpenAI(base_url=f"{api.base_url}/v1", api_key="none", max_retries=0) as client:
        yield client.moderations.create


@pytest.mark.parametrize("model", [openai.omit, "omni-moderation-latest", "text-moderation-007"])
def test_openais_own_names_mean_the_alias(api, moderate, model):
    reply = moderate(input=[GOOD, BAD], model=model)
    assert reply.model == "moderation"
    for result, found in zip(reply.results, api.predict("moderation", [GOOD, BAD]), strict=True):
        assert result.flagged == result.categories.moderation == found["flagged"]
        assert result.category_scores.moderation == pytest.approx(found["probabilities"]["apple"])
    assert reply.results[1].flagged


def test_each_probe_is_a_category_and_parts_are_one_input(moderate):
    parts = [{"type": "text", "text": text} for text in GOOD.split(" ", 1)]
    (result,) = moderate(input=parts, model="praise, moderation").results
    assert result.to_dict()["categories"] == {"praise": True, "moderation": False}
    assert result.category_applied_input_types.praise == ["text"]
    assert result.flagged


def test_a_text_is_read_past_the_probes_own_cut_and_a_blank_one_passes(moderate):
    long, blank = moderate(input=[" warm" * 130 + " cold rude" * 400, ""]).results
    assert (long.flagged, blank.flagged) == (True, False)


def test_what_cannot_be_moderated_is_refused_by_name(moderate, probe):
    image = [{"type": "image_url", "image_url": {"url": "x"}}]
    for request, status, code in [
        ({"input": image}, 422, "content_unsupported"),
        ({"input": GOOD, "model": "nobody"}, 404, "probe_not_found"),
        ({"input": GOOD, "model": probe}, 422, "positive_label_required"),
        ({"input": [GOOD, "é " * 70_000]}, 422, "text_too_large"),
    ]:
        with pytest.raises(openai.APIStatusError) as raised:
            moderate(**request)
        assert (raised.value.status_code, raised.value.code) == (status, code)
        assert "overflow" not in raised.value.message
