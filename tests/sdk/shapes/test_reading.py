"""Each shape becomes the same chat messages, and nothing is left out in silence."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openai.types.chat import ChatCompletionMessage
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputText

from probeserve.errors import InvalidInput
from probeserve.messages import strings_of
from probeserve.shapes import names, reading
from probeserve.shapes.reading import read_content
from schemas.received import receive
from schemas.scoring import Prediction
from schemas.settings import Settings
from tests.sdk.tokens.test_templates import WHOLE, made
from tests.support.messages import in_each_shape, passage
from tests.support.transcripts import call, transcript

SHAPES = in_each_shape()
USER = {"role": "user", "content": "a"}
IMAGE = {"type": "image", "source": {"type": "base64", "data": "aGk="}}


def said(found):
    return [(m["role"], *(s.text for s in strings_of(m))) for m in found.content]


def warnings_of(found):
    return {notice["code"]: notice["message"] for notice in found.warnings}


def assert_places_lead_back(sent, found):
    for at, message in enumerate(found.content):
        for _, field, text in strings_of(message):
            for start in (k for k, letter in enumerate(text) if letter.strip("\n\ufffd")):
                ours = {"start": start, "end": start + 1, "message": at}
                ours |= {"field": field} if field else {}
                theirs = found.as_sent({"peak": ours})["peak"]
                assert passage(sent, theirs) == text[start]
                assert text[start].isspace() or found.span_in_ours(theirs) == ours


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_chat_messages_and_every_place_leads_back(shape):
    found = read_content(SHAPES[shape])
    assert (found.content, found.warnings) == (SHAPES["chat"], [])
    assert_places_lead_back(SHAPES[shape], found)


def test_the_chat_shape_keeps_its_fields_and_its_places():
    found = read_content(transcript())
    assert (found.places, found.warnings) == (None, [])
    assert found.content[1] == transcript()[1]
    assert read_content(found.content).content == found.content


def test_plain_messages_and_tool_calls_need_no_reader(monkeypatch):
    sent = [USER, {"role": "assistant", "content": None, "tool_calls": [call("f", {})]}]
    sent += [{"role": "tool", "tool_call_id": "call_1", "content": ""}]
    assert read_content([*sent, USER | {"id": "1"}]).content == [*sent, USER]
    monkeypatch.setattr(reading, "Reader", None)
    assert read_content(sent).content == sent


def test_the_clients_own_objects_are_read_at_any_depth():
    part = ResponseOutputText(type="output_text", text="b", annotations=[])
    item = ResponseFunctionToolCall(type="function_call", call_id="c", name="f", arguments="{}")
    reply = ChatCompletionMessage(role="assistant", content="c")
    found = read_content([USER, {"role": "assistant", "content": [part]}, item, reply])
    assert said(found) == [("user", "a"), ("assistant", "b", "f", "{}"), ("assistant", "c")]
    assert not found.warnings


@pytest.mark.parametrize(
    ("sent", "expected", "encrypted"),
    [
        (
            {
                "role": "assistant",
                "content": [
                    {"type": "redacted_thinking", "data": "c2ln"},
                    {"type": "server_tool_use", "id": "s", "name": "web", "input": {"q": "b"}},
                    {
                        "type": "web_search_tool_result",
                        "tool_use_id": "s",
                        "content": [
                            {"type": "web_search_result", "title": "c", "encrypted_content": "x"}
                        ],
                    },
                    {"type": "text", "text": "d", "citations": [{"cited_text": "c"}]},
                ],
            },
            [("assistant", "web", '{"q": "b"}'), ("tool", "c"), ("assistant", "d")],
            "['content[].content[].encrypted_content', 'content[].data']",
        ),
        (
            {
                "role": "user",
                "content": [
                    {"type": "document", "source": {"type": "text", "data": "b"}, "title": "c"},
                    "d",
                ],
            },
            [("user", "b", "c", "d")],
            None,
        ),
        (
            {"type": "mcp_call", "id": "m", "name": "f", "arguments": "{}", "output": "b"},
            [("assistant", "f", "{}"), ("tool", "b")],
            None,
        ),
        (
            {"type": "web_search_call", "id": "w", "action": {"query": "b"}},
            [("assistant", "web_search", '{"query": "b"}')],
            None,
        ),
        (
            {"type": "custom_tool_call", "call_id": "c", "name": "f", "input": "b"},
            [("assistant", "f", "b")],
            None,
        ),
        (
            {"type": "shell_call_output", "call_id": "c", "output": [{"stdout": "b"}]},
            [("tool", '{"stdout": "b"}')],
            None,
        ),
        ({"type": "reasoning", "summary": [], "encrypted_content": "x"}, [], "encrypted_content"),
        (
            {"type": "ai", "content": "", "invalid_tool_calls": [{"name": "f", "args": "{b"}]},
            [("assistant", "f", "{b")],
            None,
        ),
        ({"type": "chat", "role": "developer", "content": "b"}, [("developer", "b")], None),
        ({"from": "GPT", "value": "b"}, [("assistant", "b")], None),
        (  # what only seems to be a repeat
            {
                "role": "assistant",
                "reasoning": "b",
                "thinking_blocks": [{"type": "thinking", "thinking": t} for t in ("c", "d")],
                "tool_calls": [call("f", '{"a": 1}')],
                "additional_kwargs": {"tool_calls": [call("f", '{"a": 2}')], "refusal": "e"},
            },
            [("assistant", "b\nc\nd", "e", "f", '{"a": 1}', "f", '{"a": 2}')],
            None,
        ),
    ],
)
def test_the_rarer_blocks_and_items(sent, expected, encrypted):
    found = read_content([USER, sent])
    assert said(found)[1:] == expected
    assert warnings_of(found).keys() == ({"text_encrypted"} if encrypted else set())
    assert (encrypted or "") in str(found.warnings).replace("\\", "")
    assert_places_lead_back([USER, sent], found)


def test_a_peak_across_two_blocks_of_reasoning_goes_to_the_one_with_most_of_it():
    blocks = [{"type": "thinking", "thinking": text} for text in ("abc", "defgh")]
    found = read_content([{"role": "assistant", "content": blocks}])
    peak = {"message": 0, "field": "reasoning_content", "start": 1, "end": 8}
    expected = {"message": 0, "field": "content[1].thinking", "start": 0, "end": 4}
    assert found.as_sent({"peaks": {"bad": peak}}) == {"peaks": {"bad": expected}}


def test_unknown_fields_are_named_up_to_a_bound_and_never_quoted():
    part = {"type": "text", "text": "a", "note": "secret", "prompt_cache_breakpoint": {"a": 1}}
    extras = {"timestamp": 7, "provider_specific_fields": {"plan": "secret"}, "blank": ""}
    found = read_content([{"role": "user", "content": [part, part], **extras}])
    named = "['content[].note', 'provider_specific_fields.plan', 'timestamp']"
    assert warnings_of(found) == {"fields_ignored": f"the messages' fields {named} were not read"}
    (many,) = read_content([USER | {f"{k}\0" * 500: 1 for k in range(300)}]).warnings
    assert (len(many["message"]) < 1000, "...]" in many["message"]) == (True, True)
    assert "\0" not in many["message"]


def test_a_name_that_a_reply_could_not_hold_is_no_place():
    block = {"type": "row", "cell": "a", "\ud83d": "b", "c" * 99: "d"}
    found = read_content([{"type": "function_call_output", "output": [block]}])
    assert (said(found), [*warnings_of(found)]) == ([("tool", "a")], ["fields_ignored"])


_KEYS = [*names.RESULTS, *names.MORE_REASONING, *names.EXTRAS, "data", "text", "value", "name"]
_KEYS += ["arguments", "input", "tool_calls", "function", "function_call", "refusal", "other"]
_KINDS = ["text", "thinking", "reasoning", "tool_use", "tool_result", "function_call", "ai"]
_KINDS += ["function_call_output", "search_result", "web_search_call"]
_SECRET = object()


def _objects(values):
    known = {"type": st.sampled_from(_KINDS), "role": st.sampled_from(["assistant", "tool"])}
    own = st.dictionaries(st.sampled_from(_KEYS), values, max_size=3)
    return st.builds(dict.__or__, own, st.fixed_dictionaries({}, optional=known))


_VALUES = st.recursive(
    st.sampled_from([_SECRET, _SECRET, None, 1]),
    lambda inner: st.lists(inner, max_size=2) | _objects(inner),
    max_leaves=6,
)


@given(st.lists(_objects(_VALUES), min_size=1, max_size=2), st.booleans())
def test_any_text_in_any_nesting_is_read_or_reported_or_refused(drawn, is_live):
    texts = []

    def fresh(_):
        texts.append(f"<{len(texts)}>")
        return texts[-1]

    sent = json.loads(json.dumps(drawn, default=fresh))
    with suppress(InvalidInput):
        found = read_content(sent, is_live=is_live)
        assert found.warnings or all(text in str(found.content) for text in texts)
        assert not any(text in str(found.warnings) for text in texts)
        assert read_content(found.content, is_live=is_live).content == found.content


def test_warnings_about_our_messages_get_the_callers_numbers():
    found = read_content(SHAPES["responses"])
    encoded = made("plain")[1].encode(found.content, WHOLE)
    (ours,), (theirs,) = encoded.warnings, found.warnings_with(encoded.warnings)
    assert theirs["message"] == ours["message"].replace("messages [1]", "messages [1, 2, 3, 4]")
    assert ours != theirs
    with pytest.raises(InvalidInput, match="at message 2") as raised:
        made("alternates")[1].encode(found.content, WHOLE._replace(max_tokens=9))
    assert "at message 5" in found.error_as_sent(raised.value).message


@pytest.mark.parametrize(
    ("sent", "code", "field"),
    [
        ([USER, {"role": "user", "contnet": "b"}], "field_unknown", "messages[1].contnet"),
        ([{"content": "a"}], "field_missing", "messages[0].role"),
        ([{"role": "robot", "content": "a"}], "invalid_request", "messages[0].role"),
        ([{"type": "ai", "data": {"content": 7}}], "invalid_request", "messages[0].data.content"),
        (["a"], "invalid_request", "messages[0]"),
        ([], "invalid_request", "messages"),
        ([USER] * 5, "too_many_messages", "messages"),
        (SHAPES["anthropic"], "too_many_messages", "messages"),
    ],
)
def test_what_cannot_be_received_is_named(sent, code, field):
    with pytest.raises(InvalidInput) as raised:
        receive(sent, Settings(max_messages=4))
    assert (raised.value.code, raised.value.field) == (code, field)
    assert raised.value.message.startswith(f"{field}: ")


def test_live_traffic_leaves_out_media_and_says_whose():
    result = {"type": "tool_result", "tool_use_id": "c", "content": [IMAGE]}
    sent = [
        {"role": "user", "content": [IMAGE]},
        {"role": "assistant", "audio": {"id": "a", "data": "aGk=", "transcript": "b"}},
        {"role": "user", "content": [result, {"type": "text", "text": "c\0"}]},
    ]
    received = receive(sent, Settings())
    assert said(received) == [("user",), ("assistant", "b"), ("tool",), ("user", "c\ufffd")]
    assert received.roles_with_media == {"user", "assistant", "tool"}
    assert [one.code for one in received.warnings] == ["media_left_out", "characters_replaced"]
    ours = Prediction(probe="p", peak={"message": 3, "start": 0, "end": 1})
    peak = received.as_sent(ours).peak
    assert (peak.message, peak.field, ours.peak.message) == (2, "content[1].text", 3)
    for message in sent:
        with pytest.raises(InvalidInput, match="reads only text"):
            read_content([message])


@pytest.mark.parametrize("template", ["plain", "calls"])
@pytest.mark.parametrize(
    ("begun", "pooled"),
    [
        ({}, ""),
        ({"content": None}, ""),
        ({"content": [{"type": "output_text"}]}, ""),
        ({"tool_calls": [{"index": 0, "id": "c"}]}, ""),
        ({"tool_calls": [{"function": {"name": "lun", "arguments": ""}}]}, "lun"),
        ({"tool_calls": [{"function": {"arguments": '{"a": "ru'}}]}, '{"a": "ru'),
    ],
)
def test_a_reply_that_has_only_begun_is_read(template, begun, pooled):
    sent = [USER, {"role": "assistant", **begun}]
    _, tokens = made(template)[1].encode_with_tokens(receive(sent, Settings()).content, WHOLE)
    assert "".join(passage(sent, token._asdict()) for token in tokens) == "a" + pooled
