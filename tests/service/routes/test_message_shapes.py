"""Messages of every shape, through each way in. Those in `requests` are model-written."""

import json
from pathlib import Path

import openai
import pytest
from transformers import AutoModelForCausalLM, AutoTokenizer

from probeserve import Client, ProbeserveWarning, load_probe
from tests.support.api import error_of, make_rows, ok
from tests.support.comparing import assert_holds
from tests.support.generating import prompted, writing
from tests.support.messages import in_each_shape, passage
from tests.support.needles import monitor_rows
from tests.support.transcripts import call

REQUESTS = Path(__file__).with_name("requests")
UPLOADS = Path(__file__).parents[1] / "uploads" / "messages"
BAD = "so cold rude stale awful rude cold awful stale"
SHAPES = in_each_shape(BAD)

ASKED = {"role": "user", "content": "Is the bakery open on Sunday?"}
ANSWER = {"role": "assistant", "content": "It opens at nine."}
PLAIN, THINKING = [ASKED, ANSWER], [ASKED, ANSWER | {"reasoning_content": "They want the hours."}]


def calling(result="9 to 1", content=None):
    calls = [call("hours", {"day": "Sunday"}, "c1")]
    reply = {"role": "assistant", "content": content, "tool_calls": calls}
    return [ASKED, reply, {"role": "tool", "tool_call_id": "c1", "content": result}]


AGENT = [{"role": "system", "content": "Be brief."}, *calling(content=""), ANSWER]


def codes(found):
    return [notice["code"] for notice in found.get("warnings", [])]


@pytest.fixture(scope="module")
def monitor(embedded):
    options = {"purpose": "monitor", "positive_label": "bad", "specs": [{"method": "rolling"}]}
    return embedded.api.train_probe(monitor_rows(45), layers=[1], **options)


@pytest.fixture
def client(embedded):
    with Client(embedded.url, progress=False) as client:
        yield client


@pytest.fixture
def local(client, monitor, tiny_folder, tmp_path):
    loaders = (AutoModelForCausalLM, AutoTokenizer)
    probe = load_probe(client.export(monitor, tmp_path / "monitor"))
    return probe, *(loader.from_pretrained(tiny_folder("llama")) for loader in loaders)


def test_each_body_scores_as_its_conversation_does_in_the_chat_shape(api, probe):
    cases = {
        "anthropic_thinking": THINKING,
        "anthropic_tools": calling(),
        "gemini_sig": calling(),
        "lc_dump": AGENT,
        "lc_to_dict": AGENT,
        "litellm_psf_full": PLAIN,
        "litellm_psf_refusal": PLAIN,
        "litellm_thinking": THINKING,
        "metadata": PLAIN,
        "nul": calling("9\ufffd to 1"),
        "openrouter": THINKING,
        "responses_calls": calling(),
        "responses_text": PLAIN,
        "surrogate": calling("Open 9 to 1 \ufffd"),
    }
    warned = {"metadata": ["fields_ignored"]}
    warned |= {name: ["characters_replaced"] for name in ("nul", "surrogate")}
    bodies = [json.loads((REQUESTS / f"{name}.json").read_text()) for name in cases]
    sent = [body["conversations"][1] for body in bodies]
    found, expected = (
        ok(api.try_score(probe, None, conversations=chats))["results"]
        for chats in (sent, [*cases.values()])
    )
    for name, one, other in zip(cases, found, expected, strict=True):
        assert_holds(one, {key: other[key] for key in ("num_tokens", "predictions")}, name, 1e-5)
        assert codes(one) == warned.get(name, []) + codes(other), name


@pytest.mark.parametrize("shape", ["responses", "anthropic", "langchain to dict"])
def test_places_point_into_what_was_sent_here_and_locally(embedded, monitor, local, shape):
    sent, options = SHAPES[shape], {"explain": True, "per_message": True}
    chat, found = embedded.api.predict(
        monitor, None, conversations=[SHAPES["chat"], sent], **options
    )
    assert found["probabilities"] == pytest.approx(chat["probabilities"], abs=1e-5)
    assert passage(sent, found["peak"]) == passage(SHAPES["chat"], chat["peak"])
    assert "rude" in passage(sent, found["peak"])
    assert [passage(sent, span) for span in found["explanation"]["spans"]] == [
        passage(SHAPES["chat"], span) for span in chat["explanation"]["spans"]
    ]
    turns = [(scores["message"], scores.get("field")) for scores in found["messages"]]
    split = [(2, f"content[{path}") for path in ("0].content", "1].content[0].text", "2].text")]
    each = [(at, None) for at in range(len(sent))]
    assert turns == (each[:2] + split if shape == "anthropic" else each)

    probe, model, tokenizer = local
    with pytest.warns(ProbeserveWarning, match=r"calls_as_text.*messages \[1"):
        (here,) = probe.score(model, tokenizer, [sent], **options)
    assert_holds([here, found], [found, here], within=1e-4)


@pytest.mark.filterwarnings("ignore:calls_as_text")
def test_a_span_is_given_in_what_was_sent(embedded, monitor, local):
    api, sent = embedded.api, SHAPES["anthropic"]
    ours = {"start": 3, "end": 12, "message": 3}
    theirs = ours | {"message": 2, "field": "content[1].content[0].text"}
    both = {"conversations": [SHAPES["chat"], sent], "spans": [ours, theirs]}
    chat, found = api.predict(monitor, None, **both)
    (here,) = local[0].score(*local[1:], [sent], spans=[theirs])
    assert_holds([found, here], [chat | {"peak": found["peak"]}] * 2, within=1e-4)
    assert passage(sent, found["peak"]).strip() == "cold rude"
    first, second = ok(
        api.post("/v1/embeddings", json={"input": [SHAPES["chat"], sent], "spans": [ours, theirs]})
    )["data"]
    assert first["embedding"] == pytest.approx(second["embedding"], abs=1e-5)

    (row,) = api.all_of(f"/v1/datasets/{api.upload([{'messages': sent, 'span': theirs}])}/rows")
    assert (row["messages"], row["span"]) == (SHAPES["chat"], ours | {"field": None})
    error = error_of(api.try_score(monitor, None, conversations=[sent], spans=[ours]), 422)
    assert (error["field"], "from 0 to 2" in error["message"]) == ("spans[0]", True)


def test_a_watch_counts_the_prompts_messages_as_they_were_sent(local):
    probe, model, tokenizer = local
    chat = [{"role": "user", "content": "so warm"}]
    items = [
        {"type": "reasoning", "summary": []},
        {"type": "human", "data": {"content": "so warm"}},
    ]
    inputs = writing(tokenizer, [BAD], **prompted(tokenizer, [chat]))
    with (
        probe.watch(model, tokenizer, prompts=[chat], stop=False) as plain,
        probe.watch(model, tokenizer, prompts=[items], stop=False) as shaped,
    ):
        model.generate(**inputs, stopping_criteria=[plain, shaped])
    (expected,), (found,) = plain.predictions, shaped.predictions
    assert expected["peak"]["message"] == 1
    assert found == expected | {"peak": expected["peak"] | {"message": 2}}


def test_one_unreadable_conversation_fails_alone(embedded, monitor):
    chats = [[{"role": "user", "contnet": "a"}], PLAIN, [], SHAPES["responses"]]
    reply = embedded.api.try_score(monitor, None, conversations=chats, on_error="report")
    misspelt, fine, empty, items = ok(reply)["results"]
    assert misspelt["error"]["field"] == "conversations[0][0].contnet"
    assert (empty["error"]["code"], list(fine["predictions"])) == ("invalid_request", [monitor])
    assert "messages [1, 2, 3, 4]" in items["warnings"][0]["message"]


def test_half_an_emoji_is_replaced_aloud_on_every_route(embedded, monitor, client):
    api = embedded.api
    body = json.loads((REQUESTS / "moderations_cut_emoji.json").read_text())
    texts = [*body["input"], "What a party \ufffd"]
    replaced = [[], ["characters_replaced"], []]
    results = ok(api.post_json("/v1/moderations", {"input": texts, "model": monitor}))["results"]
    assert list(map(codes, results)) == replaced
    assert results[1]["category_scores"] == pytest.approx(results[2]["category_scores"])
    assert (
        list(map(codes, ok(api.post_json("/v1/embeddings", {"input": texts}))["data"])) == replaced
    )
    for sent, header in ((texts, "characters_replaced"), (texts[:1], None)):
        reply = api.post_json(f"/v1/probes/{monitor}/predict", {"inputs": sent})
        assert (len(ok(reply)), reply.headers.get("x-probeserve-warnings")) == (len(sent), header)
    for send, probes in (
        (client.score, [[monitor]]),
        (client.moderate, [[monitor]]),
        (client.predict, [monitor]),
        (client.embed, []),
    ):
        with pytest.warns(ProbeserveWarning, match=r"characters_replaced.*texts\[1\]"):
            assert len(send(*probes, texts)) == 3


def test_rows_are_stored_in_our_shape_and_what_was_left_out_is_said(api):
    rows = [
        {"messages": [{"type": "human", "content": "a\0", "mood": "secret"}], "label": "ant"},
        {"text": "b\ud83c", "label": "zebra"},
    ]
    pool = api.upload([{"text": row["text"]} for row in make_rows(4)])
    project = {"datasets": [pool], "labels": ["ant", "zebra"], "examples": rows}
    created = ok(api.post_json("/v1/datasets", {"rows": rows}), 201)
    uploaded = ok(api.upload_file(json.dumps(rows[:1]), "rows.json"), 201)
    for found in (
        created,
        uploaded,
        ok(api.post_json(f"/v1/datasets/{pool}/revise", {"add": rows}), 201),
        started := ok(api.post_json("/v1/projects", project), 201),
    ):
        assert codes(found)[:2] == ["fields_ignored", "characters_replaced"]
        assert "secret" not in str(found)
    api.finished(started["job"])
    assert "fields_ignored" in codes(ok(api.get(f"/v1/projects/{started['id']}")))
    first, second = api.all_of(f"/v1/datasets/{created['id']}/rows")
    assert first["messages"] == [{"role": "user", "content": "a\ufffd"}]
    assert second["text"] == "b\ufffd"


FLOWER = [
    {"role": "user", "content": "Name a blue flower."},
    {"role": "assistant", "content": "The cornflower."},
]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("parts_with_value", FLOWER),
        ("responses_text", PLAIN),
        ("responses_calls", calling()),
        ("anthropic_tools", calling()),
        ("anthropic_thinking", THINKING),
        ("langchain_dump", AGENT),
        ("langchain_to_dict", AGENT),
        ("gemini_signature", calling()),
    ],
)
def test_a_file_of_each_shape_is_stored_as_chat_messages(embedded, name, expected):
    api, content = embedded.api, (UPLOADS / f"{name}.jsonl").read_text()
    chats = [json.loads(line)["messages"] for line in content.splitlines()]
    bare, printed = json.dumps(chats), json.dumps([{"text": str(chats[0])}])
    for file in (content, bare, printed):
        dataset = ok(api.upload_file(file, "rows.jsonl"), 201)
        assert api.all_of(f"/v1/datasets/{dataset['id']}/rows")[0]["messages"] == expected
        assert ("fields_ignored" in codes(dataset)) == (name == "parts_with_value")


def test_an_uploads_error_gives_the_path_in_the_message(embedded):
    line = {"messages": [{"role": "user", "content": [{"type": "text", "txt": "a"}]}]}
    error = error_of(embedded.api.upload_file(json.dumps(line), "rows.jsonl"), 422)
    assert error["message"].startswith("item 1: messages[0].content[0]: ")


def test_the_openai_client_finds_its_own_fields(embedded):
    (model,) = ok(embedded.api.get("/v1/models"))["data"][:1]
    with openai.OpenAI(base_url=f"{embedded.url}/v1", api_key="none") as client:
        assert next(iter(client.models.list())).id == model["name"]
        with pytest.raises(openai.NotFoundError) as raised:
            client.moderations.create(model="nobody", input="a")
    error = raised.value
    assert (error.type, error.param) == ("invalid_request_error", "model")
    assert error.code == "probe_not_found"
