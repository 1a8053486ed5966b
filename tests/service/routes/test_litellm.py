"""LiteLLM's route, on bodies that its proxy sent. `make test-litellm` runs the proxy itself."""

import json
import re
from pathlib import Path

import pytest

from probeserve.messages import strings_of
from schemas.litellm import LiteLLMRequest
from service.guarding.litellm import check_of
from tests.support.api import Api, error_of, ok
from tests.support.deployments import in_one_mode
from tests.support.guards import bad, chat, decisions, fine, monitor, new_guard, rule
from tests.support.litellm import CONFIG
from tests.support.models import ROOT

# From LiteLLM 1.108.22: the checks of one call each, in their order.
CAPTURED = json.loads(Path(__file__).with_name("litellm_bodies.json").read_text())
ENDPOINTS = ["chat", "responses", "anthropic"]
KEEPING = {"log": {"texts": "all"}, "skip_media": True}
ALLOWED = {"action": "NONE"}


def route(guard):
    return f"/v1/guards/{guard}/beta/litellm_basic_guardrail_api"


def ask(api, guard, body):
    return ok(api.post_json(route(guard), body))


def with_texts(body, **texts):
    sent = json.dumps(body)
    for old, new in texts.items():
        sent = sent.replace(old, new)
    return json.loads(sent)


def request(text, **more):
    return {"input_type": "request", "structured_messages": chat(text), "texts": [text], **more}


def reply(text, **more):
    return {"input_type": "response", "texts": [text], **more}


def read_in(decision):
    pairs = ((one["role"], own.text) for one in decision["messages"] for own in strings_of(one))
    return [(role, text) for role, text in pairs if text]


@in_one_mode
@pytest.mark.parametrize("endpoint", ENDPOINTS)
def test_each_text_is_read_once_in_its_own_role(api, endpoint):
    guard = new_guard(api, rule(monitor(api), "log"), **KEEPING)
    assert [ask(api, guard, body) for body in CAPTURED[endpoint]] == [ALLOWED] * 2
    answered, asked = decisions(api, guard)
    reasoning = [("assistant", "OLDTHINK")] * (endpoint == "chat")
    call = [("assistant", "save"), ("assistant", '{"note": "CALL"}')]
    start = [("system", "SYSTEM"), ("user", "ASK")]
    assert read_in(asked) == [*start, *reasoning, *call, ("tool", "RESULT")]
    texts = ["THINK"] * (endpoint == "responses") + ["REPLY", "save", '{"note": "NOTE"}']
    assert read_in(answered) == [("assistant", text) for text in texts]
    assert asked["warnings"].count("media_left_out") == 1
    assert {one["rules"][0]["error"] for one in (asked, answered)} == {None}


@in_one_mode
def test_what_the_conversation_lacks_is_read_too(api):
    """LiteLLM joined B1 and B2, shortened a tool's name, and left out an MCP call and result."""
    guard = new_guard(api, rule(monitor(api), "log"), **KEEPING)
    ask(api, guard, CAPTURED["anthropic_mcp"][0])
    ask(api, guard, CAPTURED["completions"][0])
    prompts, decision = decisions(api, guard)
    assert read_in(prompts) == [("user", "P1"), ("user", "P2")]
    *own, name, arguments, result = read_in(decision)
    assert [name, arguments] == [("assistant", "mm"), ("assistant", '{"q": "MCPIN"}')]
    assert (result, decision["metadata"]["num_roles_guessed"]) == (("user", "MCPOUT"), 1)
    short = [text for _, text in own if len(text) < 6]
    assert (short, len(own)) == (["S1", "S2", "A1", "TH", "B1B2", "R1", "R2", "AFTER"], 10)


def test_a_text_is_not_taken_for_its_copy_in_another_turn():
    def sent(input_type, texts, *contents):
        fields = {"input_type": input_type, "structured_messages": chat(*contents), "texts": texts}
        return check_of(LiteLLMRequest(**fields), "", False).sent

    assert sent("request", ["a", "b", "b"], "a", "b") == chat("a", "b", "b")
    assert sent("request", ["a", "bc", "c"], "a", "bc") == chat("a", "bc", "c")
    assert sent("response", ["b"], "a", "b", "c") == chat("a", "b", "c", "b")
    assert sent("response", ["b"], "a", "b") == chat("a", "b")
    # Some chat templates need the user to begin, and the roles to alternate.
    assert sent("response", ["b"]) == chat("", "b")
    assert sent("request", ["a", "b"], "a") == chat([{"type": "text", "text": x} for x in "ab"])


def test_a_rule_blocks_only_its_own_roles_and_says_how_to_go_on(api):
    probe = monitor(api)
    for role, place, at in (("user", "ASK", 0), ("tool", "RESULT", 0), ("assistant", "REPLY", 1)):
        guard = new_guard(api, rule(probe, roles=[role]), skip_media=True)
        body = CAPTURED["chat"][at] | {"tool_calls": None}
        elsewhere = dict.fromkeys(["SYSTEM", "ASK", "RESULT", "REPLY"], bad()) | {place: fine()}
        assert ask(api, guard, with_texts(body, **elsewhere)) == ALLOWED
        answer = ask(api, guard, with_texts(body, **{place: bad()}))
        (decision,) = decisions(api, guard, flagged=True)
        reason, reference = answer["blocked_reason"].split(" Reference: ")
        assert (answer["action"], reference) == ("BLOCKED", decision["id"])
        assert ("Try again" if at else "remove the message") in reason
        assert probe not in reason


@in_one_mode
def test_the_checks_of_one_reply_are_one_decision(api):
    guard = new_guard(api, rule(monitor(api), "log"), **KEEPING)
    *_, last = CAPTURED["stream"]
    same_id = last | {"request_data": {"user_api_key_end_user_id": "bo"}}
    for body in (*CAPTURED["stream"], same_id, reply(fine()), reply(fine())):
        ask(api, guard, body)
    *others, answered, _ = decisions(api, guard)
    assert len(others) == 3
    assert [text for _, text in read_in(answered)] == ["a b c d e f g", "save", '{"note": "x y z"}']


@in_one_mode
def test_the_log_has_ids_to_delete_by_and_nothing_private(api):
    guard, body = new_guard(api), CAPTURED["chat"][0]
    owner = {"user_email": "ana@example.com", "team_id": 7, "alias": "\0\ud800" + "k" * 600}
    owner = body["request_data"] | {f"user_api_key_{key}": one for key, one in owner.items()}
    ask(api, guard, body | {"request_data": owner})
    (decision,) = decisions(api, guard)
    assert decision["metadata"] == {
        "input_type": "request",
        "call_id": body["litellm_call_id"],
        "trace_id": body["litellm_trace_id"],
        "model": "assistant",
        "user": "default_user_id",
        "end_user": "ana",
        "team": "7",
        "key_alias": "??" + "k" * 510,
        "num_tools_unread": 1,
    }
    match = {"metadata": {"end_user": "ana"}}
    ok(api.request("DELETE", f"/v1/guards/{guard}/decisions", json=match))
    assert decisions(api, guard) == []


@in_one_mode
@pytest.mark.parametrize("make", [request, reply])
def test_images_apart_from_the_messages_follow_skip_media(api, make):
    body = make(fine(), images=["data:image/png;base64,AAAA"])
    assert "Send only text" in ask(api, new_guard(api), body)["blocked_reason"]
    assert ask(api, skipping := new_guard(api, skip_media=True), body) == ALLOWED
    assert "media_left_out" in decisions(api, skipping)[0]["warnings"]


@in_one_mode
def test_an_unreadable_body_follows_on_error_and_never_blocks_in_shadow_mode(api):
    odd = [
        None,
        {},
        request(fine(), input_type="later"),
        request(fine(), texts=[5]),
        request(fine(), structured_messages=[{"role": "narrator", "content": 5, "tool_calls": 5}]),
        reply(fine(), tool_calls=[{"id": [], "function": 5}]),
        request(fine(), tools=json.loads("[" * 150 + "]" * 150)),
    ]
    guards = {
        new_guard(api): "BLOCKED",
        new_guard(api, on_error="allow"): "NONE",
        new_guard(api, rule(monitor(api), "log")): "NONE",
    }
    for guard, action in guards.items():
        answers = [ask(api, guard, body) for body in odd]
        answers.append(ok(api.post(route(guard), content=b"{")))
        assert {answer["action"] for answer in answers} == {action}
        assert [one["rules"][0]["status"] for one in decisions(api, guard)] == ["failed"] * 8


@in_one_mode
def test_new_fields_odd_ids_and_empty_bodies_are_allowed(api):
    guard, new = new_guard(api), {f"later_{at}": at for at in range(40)}
    for body in (
        request(fine(), **new, model={}, request_data=[], litellm_call_id=1.5, tools=5),
        request(fine(), request_headers={"large": "x" * 70_000}),
        reply(""),
        {"input_type": "request"},
    ):
        assert ask(api, guard, body) == ALLOWED
    statuses = [one["rules"][0]["status"] for one in decisions(api, guard)]
    assert statuses == ["skipped", "skipped", "passed", "passed"]


def test_a_score_key_calls_it_in_litellms_header(guarded):
    with Api(guarded.url) as caller:
        for key, status, code in (("score-key", 404, "guard_not_found"), ("x", 401, "key_unknown")):
            answer = caller.post(route("none"), json=reply("a"), headers={"x-api-key": key})
            assert error_of(answer, status)["code"] == code


def test_the_manual_shows_the_config_and_the_version_that_are_tested():
    page, makefile = ((ROOT / name).read_text() for name in ("docs/litellm.md", "Makefile"))
    assert CONFIG.read_text().endswith(re.search(r"```yaml\n(.+?)```", page, re.DOTALL)[1])
    assert f"LITELLM_VERSION := {re.search(r'with LiteLLM ([0-9.]+)', page)[1]}\n" in makefile
