"""Conversations, long documents, encoders and biological sequences, over HTTP."""

import random

import pytest
from transformers import AutoModel, AutoTokenizer

from probeserve import Client, ProbeserveWarning, load_probe
from tests.support.api import error_of, make_rows, ok
from tests.support.comparing import assert_holds


def chat(question, answer):
    return [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]


def test_a_probe_on_the_assistants_turns(api):
    rows = [{"messages": chat("well?", row["text"]), "label": row["label"]} for row in make_rows()]
    probe = api.train_probe(rows, roles=["assistant"], layers=[0])
    assert ok(api.get(f"/v1/probes/{probe}"))["roles"] == ["assistant"]

    answer = "  5 warm 😀 <|turn|> kind"
    conversations = [chat("cold rude stale awful", answer), chat("lovely", answer)]
    first, second = api.predict(probe, None, conversations=conversations, explain=True)
    assert first["label"] == "zebra"
    assert first["probabilities"] == pytest.approx(
        second["probabilities"]
    )  # layer 0 has no context
    spans = first["explanation"]["spans"]
    assert {span["message"] for span in spans} == {1}
    assert "".join(answer[span["start"] : span["end"]] for span in spans) == answer.strip()

    error = error_of(
        api.try_score(probe, None, conversations=[chat("a", "b"), chat("a", "b")[:1]]), 422
    )
    assert (error["code"], error["field"]) == ("no_tokens", "conversations[1]")


def test_a_long_document_is_read_whole(api):
    probe = api.train_probe(overflow="window", max_tokens=100, layers=[0])
    text = " cold" * 200 + " warm" * 19_800
    (result,) = ok(api.try_score(probe, [text], explain=True))["results"]
    assert (result["num_tokens"], result["truncated"]) == (20_000, False)
    assert result["predictions"][probe]["label"] == "zebra"
    assert result["predictions"][probe]["explanation"]["spans"][-1]["end"] == len(text)


def test_an_encoder_trains_and_scores_but_takes_no_conversation(embedded):
    api, bert = embedded.api, embedded.models[1]
    probe = api.train_probe(model=bert)
    assert api.predict(probe, ["0 1 cold rude stale awful"])[0]["label"] == "apple"
    refused = error_of(api.try_score(probe, None, conversations=[chat("a", "b")]), 422)
    assert refused["code"] == "no_chat_template"
    rows = [{"messages": chat("?", row["text"]), "label": row["label"]} for row in make_rows()]
    assert error_of(api.submit(rows, model=bert), 422)["code"] == "no_chat_template"

    other = api.train_probe()
    body = {"probes": [probe, other], "texts": ["a"]}
    assert error_of(api.post("/v1/score", json=body), 422)["code"] == "models_differ"
    assert (
        error_of(api.get(f"/v1/probes/{probe}/similarity/{other}"), 422)["code"] == "models_differ"
    )


def test_dna_trains_on_esm_and_the_wrong_alphabet_is_noticed(embedded):
    api, esm, generator = embedded.api, embedded.models[2], random.Random(0)
    rows = [
        {"text": "".join(generator.choices(bases, k=30)), "label": label}
        for label, bases in [("gc", "GGCCCAT"), ("at", "AATTTGC")] * 30
    ]
    job = api.train(rows, model=esm)
    assert "unknown_tokens" not in {warning["code"] for warning in job["warnings"]}
    (prediction,) = api.predict(job["result"]["best_probe"], ["GCGGCCGCAG"], explain=True)
    assert prediction["label"] == "gc"
    assert [span["start"] for span in prediction["explanation"]["spans"]] == list(range(10))

    job = api.train([{**row, "text": row["text"].lower()} for row in rows], model=esm)
    assert "unknown_tokens" in {warning["code"] for warning in job["warnings"]}


def test_a_document_past_the_token_limit_fails_alone_wherever_it_is_sent(api):
    probe, long = api.train_probe(overflow="window"), {"text": "\x01" * 65_537, "label": "zebra"}
    error = error_of(api.try_score(probe, ["warm", long["text"]]), 422)
    assert (error["code"], error["field"]) == ("text_too_large", "texts[1]")
    assert error["advice"] == [{"option": "overflow", "value": "keep_end"}]
    job = api.finished(api.start_bulk([probe], [long, {"text": "warm"}]))
    first, second = api.all_of(f"/v1/jobs/{job['id']}/results")
    assert (first["error"]["code"], second["num_tokens"] > 0) == ("text_too_large", True)
    error = api.job(api.start_job([*make_rows(20), long], overflow="window"), wait=60)["error"]
    assert (error["code"], error["field"]) == ("text_too_large", "rows[20].text")


def test_a_message_that_the_template_drops_is_read_and_every_caller_is_told(embedded, tmp_path):
    api, model = embedded.api, embedded.models[3]
    rows = [
        {
            "messages": [*chat("well?", "so"), {"role": "developer", "content": r["text"]}],
            "label": r["label"],
        }
        for r in make_rows()
    ]
    job = api.train(rows, model=model, layers=[1])
    probe, conversations = job["result"]["best_probe"], [row["messages"] for row in rows[:2]]
    bulk = api.finished(api.start_bulk([probe], rows[:2]))
    for told in (job, bulk, api.all_of(f"/v1/jobs/{bulk['id']}/results")[0]):
        assert "role_replaced" in [warning["code"] for warning in told["warnings"]]

    with Client(embedded.url) as client:
        with pytest.warns(ProbeserveWarning, match="developer as system"):
            served = [r["predictions"][probe] for r in client.score([probe], conversations)]
        local = load_probe(client.export(probe, tmp_path / "probe"))
    assert [prediction["label"] for prediction in served] == ["zebra", "apple"]
    own = AutoModel.from_pretrained(model), AutoTokenizer.from_pretrained(model)
    with pytest.warns(ProbeserveWarning, match="in 2 of the texts"):
        assert_holds(local.score(*own, conversations), served, within=1e-4)
