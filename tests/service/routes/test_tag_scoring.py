"""A tagging probe in each way to score: with masks, in other shapes, and from its file."""

import json

import pytest
from huggingface_hub import InferenceClient
from safetensors import safe_open
from safetensors.numpy import save
from sqlalchemy import select
from transformers import AutoModel, AutoTokenizer

from probeserve import Client, load_probe
from probeserve.errors import InvalidInput
from probeserve.notices import ProbeserveWarning
from probeserve.probes.file import checksum
from store.tables import ChunkRecord
from tests.support.api import error_of, ok
from tests.support.deployments import in_one_mode
from tests.support.guards import database_of
from tests.support.tags import make_tagged_rows

TEXT, MASKED = "table menu warm coffee rude lunch", "table menu <GOOD> coffee <BAD> lunch"


def score(api, probes, **request):
    request = {"texts": None if "conversations" in request else [TEXT], **request}
    return api.post_json("/v1/score", {"probes": probes, **request})


def refusal(response):
    error = error_of(response, 422)
    return error["code"], error["field"]


@pytest.fixture
def exported(api, tagger, tmp_path):
    (path := tmp_path / "tagger").write_bytes(api.get(f"/v1/probes/{tagger}/export").content)
    return path


def test_only_a_tagger_masks_and_only_when_asked(api, tagger, probe):
    texts = [TEXT, " ", "table menu"]
    reply = score(api, [tagger, probe], texts=texts, mask=True, on_error="report")
    first, blank, plain = ok(reply)["results"]
    assert first["predictions"][tagger]["masked_text"] == MASKED
    assert "masked_text" not in first["predictions"][probe]
    assert (blank["error"]["code"], blank["predictions"]) == ("text_empty", {})
    assert plain["predictions"][tagger]["masked_text"] == "table menu"
    del first["predictions"][tagger]["masked_text"]
    assert first.keys() == ok(score(api, [tagger]))["results"][0].keys()
    assert first["predictions"][tagger].keys() == api.predict(tagger, [TEXT])[0].keys()


def test_messages_come_back_in_their_shape_with_a_warning_of_what_was_not_read(api, tagger):
    def conversation(text):
        use = {"type": "tool_use", "id": "c", "name": "warm", "input": {"a": text}}
        return [
            {"role": "user", "content": TEXT, "note": "\ud83d warm", "id": None},
            {"role": "assistant", "content": [use]},
        ]

    request = {"conversations": [conversation(TEXT)], "mask": True, "roles": ["assistant"]}
    (result,) = ok(score(api, [tagger], **request))["results"]
    found = result["predictions"][tagger]
    assert {(tag["message"], tag["field"]) for tag in found["tags"]} == {(1, "content[0].input")}
    (masked,) = found["masked_messages"][1]["content"][0]["input"].values()
    assert "<GOOD> coffee <BAD>" in masked
    assert found["masked_messages"][0] == conversation(TEXT)[0]
    assert found["masked_messages"][1]["content"][0]["name"] == "warm"
    warnings = {notice["code"]: notice["message"] for notice in result["warnings"]}
    assert "fields_ignored" in warnings["not_masked"]


@in_one_mode
def test_what_has_no_meaning_for_tags_is_refused(api, tagger, probe):
    span = {"start": 0, "end": 5}
    for probes, request, expected in [
        ([probe], {"mask": True}, ("mask_unsupported", "mask")),
        ([tagger], {"mask": True, "overflow": "truncate"}, ("mask_unsupported", "overflow")),
        ([tagger], {"mask": True, "overflow": "keep_end"}, ("mask_unsupported", "overflow")),
        ([tagger], {"mask": True, "spans": [span]}, ("mask_unsupported", "spans")),
        ([probe, tagger], {"explain": True}, ("task_unsupported", "probes[1]")),
        ([tagger], {"per_message": True}, ("task_unsupported", "per_message")),
    ]:
        assert refusal(score(api, probes, **request)) == expected
    ok(score(api, [tagger], mask=True, spans=[None], overflow="error"))
    ok(score(api, [tagger, probe], per_message=True))


@in_one_mode
def test_a_reply_is_bounded_by_its_words_and_its_copies(api, tagger):
    too_large = "reply_too_large", "texts"
    assert refusal(score(api, [tagger], texts=["東" * 450_000] * 2)) == too_large
    # As many characters in two words pass that check, and fail a later one.
    assert refusal(score(api, [tagger], texts=["x" * 450_000] * 2))[0] == "text_too_large"
    names = [f"masker-{at}" for at in range(40)]
    for name in names:
        ok(api.put(f"/v1/aliases/{name}", json={"probe": tagger}))
    padded = [[{"role": "user", "content": TEXT, "id": "x" * 2_000_000}]]
    ok(score(api, names, conversations=padded))
    assert refusal(score(api, names, conversations=padded, mask=True))[0] == "reply_too_large"
    for name in names:
        ok(api.delete(f"/v1/aliases/{name}"), 204)


def test_a_job_on_long_rows_has_smaller_chunks(api, tagger, probe, deployment):
    long = [{"messages": [{"role": "user", "content": f"{at} {' ' * 60_000}"}]} for at in range(7)]
    sizes = []
    for name in (tagger, probe):
        job = api.finished(api.start_bulk([name], long))
        with database_of(deployment) as database, database() as session:
            found = session.scalars(select(ChunkRecord.size).filter_by(job_id=job["id"]))
            sizes.append(sorted(found))
    assert sizes == [[1, 2, 2, 2], [7]]


def test_hugging_faces_client_gets_entities(api, tagger):
    path = f"/v1/probes/{tagger}/predict"
    client = InferenceClient(str(api.base_url.join(path)), token="none")
    found = client.token_classification(TEXT)
    entities = [(one.entity_group, one.word, one.start, one.end) for one in found]
    assert entities == [("GOOD", "warm", 11, 15), ("BAD", "rude", 23, 27)]
    scores = [tag["score"] for tag in api.predict(tagger, [TEXT])[0]["tags"]]
    assert [one.score for one in found] == pytest.approx(scores, abs=1e-4)
    options = {"aggregation_strategy": "simple", "ignore_labels": ["O", "GOOD"]}
    assert [one.word for one in client.token_classification(TEXT, **options)] == ["rude"]
    assert client.token_classification("table menu") == []
    assert list(map(len, ok(api.post(path, json={"inputs": [TEXT]})))) == [2]
    cut = api.post(path, json={"inputs": TEXT * 50, "parameters": {"overflow": "truncate"}})
    assert cut.headers["X-Probeserve-Warnings"] == "truncated"


@in_one_mode
def test_parameters_that_do_not_suit_the_probe_are_refused(api, tagger, probe):
    for named, name, value in [
        (tagger, "stride", 8),
        (tagger, "aggregation_strategy", "none"),
        (tagger, "ignore_labels", ["PER"]),
        (tagger, "top_k", 1),
        (tagger, "function_to_apply", "softmax"),
        (probe, "aggregation_strategy", "simple"),
    ]:
        body = {"inputs": TEXT, "parameters": {name: value}}
        assert refusal(api.post(f"/v1/probes/{named}/predict", json=body))[1].endswith(name)


def test_each_label_is_a_category_of_moderation(api, tagger):
    body = {"model": tagger, "input": ["table menu rude lunch", "table menu", ""]}
    results = ok(api.post("/v1/moderations", json=body))["results"]
    assert [one["flagged"] for one in results] == [True, False, False]
    assert results[0]["categories"] == {"BAD": True, "GOOD": False}
    assert results[0]["category_scores"]["BAD"] > 0.5 > results[0]["category_scores"]["GOOD"]


def without_scores(prediction):
    tags = [tag | {"score": None} for tag in prediction["tags"]]
    return prediction | {"probe": None, "probabilities": None, "tags": tags}


@in_one_mode
def test_its_file_tags_as_the_service_does(api, tagger, exported, tiny_folder):
    long = " ".join(row["text"] for row in make_tagged_rows(50, seed=3))
    texts = [TEXT, long, [{"type": "human", "content": TEXT, "name": "Ann"}]]
    local, folder = load_probe(exported), tiny_folder("llama")
    model, tokenizer = AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    copy = ok(api.post("/v1/probes/import", files={"file": exported.read_bytes()}), 201)["id"]
    with pytest.warns(ProbeserveWarning, match="not_masked"):
        found = local.score(model, tokenizer, texts, mask=True)
    with pytest.warns(ProbeserveWarning, match="not_masked"):
        results = Client(str(api.base_url)).score([tagger, copy], texts, mask=True)
    assert found[2]["masked_messages"][0]["content"] == MASKED
    for own, result in zip(found, results, strict=True):
        for served in result["predictions"].values():
            assert without_scores(own) == without_scores(served)
            assert own["probabilities"] == pytest.approx(served["probabilities"], abs=1e-4)

    windows = local.windows(tokenizer, long)
    assert len(windows) > 2
    assert sum(len(window["pooled"]) for window in windows) == results[1]["num_tokens"]
    for name, use in {
        "watch": lambda: local.watch(model, tokenizer),
        "steer": lambda: local.steer(model, 1).__enter__(),
        "directions": local.directions,
        "score_activations": lambda: local.score_activations({}),
        "explain": lambda: local.score(model, tokenizer, texts, explain=True),
        "per_message": lambda: local.score(model, tokenizer, texts, per_message=True),
        "mask": lambda: local.score(model, tokenizer, texts, mask=True, overflow="keep_end"),
    }.items():
        with pytest.raises(InvalidInput, match=name):
            use()


def with_card(path, **changes):
    """A copy of the file, whose checksum is right."""
    with safe_open(path, "numpy") as file:
        metadata, tensors = file.metadata(), file.get_tensors()
    card = json.dumps(json.loads(metadata["card"]) | changes)
    changed = path.with_name("changed")
    changed.write_bytes(save(tensors, metadata | {"card": card, "sha256": checksum(card, tensors)}))
    return changed


def imported(api, path):
    return api.post("/v1/probes/import", files={"file": path.read_bytes()})


@in_one_mode
def test_a_damaged_card_is_refused(api, exported):
    classifier = {"task": "classification", "tag_threshold": None}
    for changes, is_told_by_the_card in [
        ({"margins": [-1, 0]}, True),
        ({"margins": [1, 2, 3]}, True),
        ({"margins": None}, True),
        ({"labels": []}, True),
        ({"tag_threshold": None}, True),
        ({"tag_threshold": {"value": float("nan"), "num_tags": 1}}, True),
        (classifier, True),
        (classifier | {"margins": [0, 0]}, False),
        ({"labels": ["ONE"]}, False),
    ]:
        path = with_card(exported, **changes)
        with pytest.raises(InvalidInput, match="damaged"):
            load_probe(path)
        if is_told_by_the_card:
            assert refusal(imported(api, path))[0] == "probe_file_damaged"
        else:
            probe = ok(imported(api, path), 201)["id"]
            assert error_of(score(api, [probe]), 409)["code"] == "probe_damaged"
            ok(api.delete(f"/v1/probes/{probe}"), 204)


@in_one_mode
def test_a_cards_margins_and_overflow_cannot_hide_text(api, exported):
    probe = ok(imported(api, with_card(exported, margins=[10**30] * 2, overflow="truncate")), 201)
    request = {"texts": [" ".join([TEXT] * 60)], "mask": True}
    assert refusal(score(api, [probe["id"]], **request)) == ("mask_unsupported", "overflow")
    (result,) = ok(score(api, [probe["id"]], overflow="window", **request))["results"]
    assert result["predictions"][probe["id"]]["masked_text"] == " ".join([MASKED] * 60)
