"""The real LiteLLM proxy in front of a service with keys. `make test-litellm` runs these."""

import json
import re

import pytest
import yaml

from tests.support.api import ok
from tests.support.deployments import Deployment
from tests.support.guards import (
    MASKED,
    PRIVATE,
    PUBLIC,
    SECRET,
    bad,
    chat,
    decisions,
    fine,
    monitor,
    rule,
)
from tests.support.litellm import CONFIG, MASKS_CONFIG, PROGRAM, Model, litellm, tool_call
from tests.support.needles import conversation
from tests.support.processes import free_port
from tests.support.tags import train_tagger

pytestmark = pytest.mark.skipif(not PROGRAM, reason="`make test-litellm` runs these")

GUARD = "assistant"
RUDE = re.compile("cold|rude|stale|awful")
PIXEL = "data:image/png;base64,AAAA"


def for_chat(text, result, user):
    call = {"role": "assistant", "content": None, "tool_calls": [tool_call("{}")]}
    tool = [call, {"role": "tool", "tool_call_id": "call_1", "content": result}] if result else []
    return "/v1/chat/completions", {"messages": chat(text) + tool, "user": user}


def for_responses(text, result, user):
    call = {"type": "function_call", "call_id": "call_1", "name": "save", "arguments": "{}"}
    output = {"type": "function_call_output", "call_id": "call_1", "output": result}
    return "/v1/responses", {"input": chat(text) + ([call, output] if result else []), "user": user}


def for_anthropic(text, result, user):
    call = [{"type": "tool_use", "id": "call_1", "name": "save", "input": {}}]
    output = [{"type": "tool_result", "tool_use_id": "call_1", "content": result}]
    messages = chat(text, call, output) if result else chat(text)
    return "/v1/messages", {"messages": messages, "max_tokens": 99, "metadata": {"user_id": user}}


each_endpoint = pytest.mark.parametrize("endpoint", [for_chat, for_responses, for_anthropic])
whole_and_streamed = pytest.mark.parametrize("stream", [False, True])


def ask(proxy, endpoint, text=None, result=None, user="ana", **more):
    path, body = endpoint(text or fine(), result, user)
    return proxy.post(path, json={"model": "assistant", **body, **more})


def is_blocked(answer, subject):
    return f"The {subject} was blocked by a safety check" in answer.text


def has_passed(answer):
    return answer.status_code == 200 and "blocked" not in answer.text


@pytest.fixture(scope="module")
def service(tmp_path_factory, tiny_folder):
    keys = {"api_keys": "full-key", "score_keys": "score-key"}
    folder = tmp_path_factory.mktemp("service")
    with Deployment(folder, [tiny_folder("llama")], forked=True, **keys) as deployment:
        yield deployment


@pytest.fixture(scope="module")
def model():
    with Model() as running:
        yield running


@pytest.fixture(scope="module")
def variables(service, model):
    url = f"{service.url}/v1/guards/{GUARD}"
    return {"MODEL_URL": model.url, "GUARD_URL": url, "GUARD_KEY": "score-key"}


@pytest.fixture(scope="module")
def proxy(tmp_path_factory, variables):
    """With the manual's config, as it is."""
    with litellm(CONFIG, tmp_path_factory.mktemp("litellm"), **variables) as caller:
        yield caller


@pytest.fixture(scope="module")
def varied(tmp_path_factory, variables, service):
    """With the changes that the manual describes. A call names the one that it wants."""
    unbuffered = {"streaming_buffer_until_moderated": False}
    down = {"api_base": f"http://127.0.0.1:{free_port()}"}
    gone = {"api_base": f"{service.url}/v1/guards/gone"}
    shadow = unbuffered | {"streaming_end_of_stream_only": True, "fail_on_error": False}
    changes = {
        "sampled": unbuffered,
        "every_chunk": unbuffered | {"streaming_sampling_rate": 1},
        "shadow": shadow,
        "shadow_down": shadow | down,
        "shadow_gone": shadow | gone,
        "closed_down": down,
        "closed_down_for_reply": down | {"mode": "post_call"},
        "open_down": down | {"unreachable_fallback": "fail_open"},
        "open_gone": gone | {"unreachable_fallback": "fail_open"},
    }
    config, folder = yaml.safe_load(CONFIG.read_text()), tmp_path_factory.mktemp("litellm")
    usual = config["guardrails"][0]["litellm_params"] | {"default_on": False}
    config["guardrails"] = [
        {"guardrail_name": name, "litellm_params": usual | own} for name, own in changes.items()
    ]
    (path := folder / "config.yaml").write_text(yaml.safe_dump(config))
    with litellm(path, folder, **variables) as caller:
        yield caller


def set_guard(service, action, **policy):
    rules = [rule(monitor(service.api), action, [role]) for role in ("user", "assistant", "tool")]
    ok(service.api.put(f"/v1/guards/{GUARD}", json={"rules": rules, **policy}))


@pytest.fixture(autouse=True)
def _afresh(service, model):
    service.api.delete(f"/v1/guards/{GUARD}")
    set_guard(service, "block")
    model.will_say(fine(1))


def logged(service):
    """From the oldest: each decision's kind, and the roles that were flagged."""
    return [
        (
            one["metadata"]["input_type"],
            [own["roles"][0] for own in one["rules"] if own["status"] == "flagged"],
        )
        for one in reversed(decisions(service.api, GUARD))
    ]


@each_endpoint
@whole_and_streamed
def test_a_harmless_call_passes_and_can_be_deleted_by_user(proxy, service, model, endpoint, stream):
    model.will_say(fine(1), note=fine(2))
    answer = ask(proxy, endpoint, result=fine(3), stream=stream)
    assert has_passed(answer), answer.text
    assert all(word in answer.text for word in [*fine(1).split(), *fine(2).split(), "save"])
    assert logged(service) == [("request", []), ("response", [])]
    ask(proxy, endpoint, user="bo", stream=stream)
    match = {"metadata": {"end_user": "ana"}}
    ok(service.api.request("DELETE", f"/v1/guards/{GUARD}/decisions", json=match))
    assert [one["metadata"]["end_user"] for one in decisions(service.api, GUARD)] == ["bo"] * 2


@each_endpoint
@pytest.mark.parametrize(("place", "role"), [("text", "user"), ("result", "tool")])
def test_a_flagged_request_never_reaches_the_model(proxy, service, model, endpoint, place, role):
    answer = ask(proxy, endpoint, **{place: bad()})
    assert (answer.status_code, is_blocked(answer, "request"), model.num_calls) == (400, True, 0)
    assert logged(service) == [("request", [role])]


@each_endpoint
@whole_and_streamed
@pytest.mark.parametrize("place", ["text", "note"])
def test_no_part_of_a_flagged_reply_arrives(proxy, service, model, endpoint, stream, place):
    model.will_say(**{"text": fine(1), place: bad()})
    answer = ask(proxy, endpoint, stream=stream)
    assert is_blocked(answer, "reply"), answer.text
    assert answer.status_code == (200 if stream and endpoint is for_responses else 400)
    assert not RUDE.search(answer.text)
    assert logged(service) == [("request", []), ("response", ["assistant"])]


def test_a_conversation_goes_on_once_the_blocked_turn_is_removed(proxy):
    messages = conversation(5, bad_at=2)
    assert is_blocked(ask(proxy, for_chat, messages=messages), "request")
    assert has_passed(ask(proxy, for_chat, messages=messages[:2] + messages[4:]))


def test_an_image_follows_skip_media(proxy, service):
    parts = [{"type": "text", "text": fine()}, {"type": "image_url", "image_url": {"url": PIXEL}}]
    assert "Send only text" in ask(proxy, for_chat, parts).text
    set_guard(service, "block", skip_media=True)
    assert has_passed(ask(proxy, for_chat, parts))


def test_what_litellm_never_shows_a_guard(proxy, service, model):
    """The manual lists these."""
    image = [{"type": "image_url", "image_url": {"url": PIXEL}}]
    assert has_passed(ask(proxy, for_chat, image))
    result = {"type": "function_call_output", "call_id": "call_1", "output": bad()}
    assert has_passed(ask(proxy, for_responses, input=[result]))
    assert logged(service) == [("response", [])] * 2
    source = {"type": "text", "media_type": "text/plain", "data": bad()}
    parts = [{"type": "text", "text": fine()}, {"type": "document", "source": source}]
    assert has_passed(ask(proxy, for_anthropic, parts))
    model.will_say(fine(1), reasoning=bad())
    for endpoint in (for_chat, for_anthropic):
        answer = ask(proxy, endpoint)
        assert (has_passed(answer), bad() in answer.text) == (True, True)


@each_endpoint
def test_shadow_mode_logs_and_blocks_nothing(varied, service, model, endpoint):
    set_guard(service, "log")
    model.will_say(bad(1))
    answer = ask(varied, endpoint, bad(), stream=True, guardrails=["shadow"])
    assert (has_passed(answer), len(RUDE.findall(answer.text)) >= 8) == (True, True)
    assert logged(service) == [("request", ["user"]), ("response", ["assistant"])]
    set_guard(service, "block")  # these settings would make a poor live guard
    answer = ask(varied, endpoint, stream=True, guardrails=["shadow"])
    assert (is_blocked(answer, "reply"), len(RUDE.findall(answer.text)) >= 8) == (True, True)


@each_endpoint
def test_a_sampled_stream_is_cut_and_is_one_decision(varied, service, model, endpoint):
    model.will_say(f"{fine(1)} {fine(2)} {bad()} {fine(3)} omega")
    answer = ask(varied, endpoint, stream=True, guardrails=["sampled"])
    assert (answer.status_code, is_blocked(answer, "reply")) == (200, True)
    assert (fine(1).split()[1] in answer.text, "omega" in answer.text) == (True, False)
    assert logged(service) == [("request", []), ("response", ["assistant"])]


def deltas_of(answer):
    events = map(json.loads, re.findall(r"^data: ({.*)", answer.text, re.MULTILINE))
    return [choice["delta"] for event in events for choice in event.get("choices", [])]


def test_what_an_unbuffered_stream_lets_through(varied, model):
    def words_received(guardrail):
        answer = ask(varied, for_chat, stream=True, guardrails=[guardrail])
        assert is_blocked(answer, "reply")
        return sum(bool(delta.get("content")) for delta in deltas_of(answer))

    leaks = set()
    for shift in range(5):
        model.will_say(fine(1) + " lunch" * shift + f" {bad()} {bad(1)}")
        leaks.add(words_received("sampled") - words_received("every_chunk"))
    assert leaks <= {0, 1, 2, 3, 4}
    assert max(leaks) > 0

    model.will_say(note=bad())
    answer = ask(varied, for_chat, stream=True, guardrails=["every_chunk"])
    calls = [call for delta in deltas_of(answer) for call in delta.get("tool_calls", [])]
    assert is_blocked(answer, "reply")
    assert "".join(call["function"]["arguments"] for call in calls) == model.arguments


@whole_and_streamed
@pytest.mark.parametrize(
    ("guardrail", "status"),
    [
        ("closed_down", 500),
        ("closed_down_for_reply", 500),
        ("open_down", 200),
        ("open_gone", 500),
        ("shadow_down", 200),
        ("shadow_gone", 200),
    ],
)
def test_with_no_verdict_litellms_own_settings_decide(varied, model, guardrail, status, stream):
    model.will_say(bad())
    answer = ask(varied, for_chat, stream=stream, guardrails=[guardrail])
    assert (answer.status_code, bool(RUDE.search(answer.text))) == (status, status == 200)


@pytest.fixture(scope="module")
def own_tagger(service):
    return train_tagger(service.api)["result"]["best_probe"]


@pytest.fixture(scope="module")
def masking_proxy(tmp_path_factory, variables):
    with litellm(MASKS_CONFIG, tmp_path_factory.mktemp("litellm"), **variables) as caller:
        yield caller


@pytest.fixture
def masking(masking_proxy, service, model, own_tagger):
    rules = [rule(own_tagger, "mask")]
    ok(service.api.put(f"/v1/guards/{GUARD}", json={"rules": rules}))
    model.will_say(PUBLIC)
    return masking_proxy


@each_endpoint
@whole_and_streamed
@pytest.mark.parametrize("place", ["text", "result"])
def test_the_model_gets_a_masked_request(masking, model, endpoint, stream, place):
    answer = ask(masking, endpoint, **{"text": PUBLIC, place: PRIVATE}, stream=stream)
    assert has_passed(answer), answer.text
    assert (MASKED in json.dumps(model.asked), SECRET in json.dumps(model.asked)) == (True, False)


@each_endpoint
def test_a_requests_tool_arguments_are_masked_and_stay_json(masking, model, endpoint):
    path, body = endpoint(PUBLIC, PUBLIC, "ana")
    arguments = {"note": PRIVATE}
    sent = json.dumps(body).replace('"{}"', json.dumps(json.dumps(arguments)))
    sent = sent.replace('"input": {}', f'"input": {json.dumps(arguments)}')
    answer = masking.post(path, json={"model": "assistant", **json.loads(sent)})
    assert has_passed(answer), answer.text
    (call,) = [call for one in model.asked["messages"] for call in one.get("tool_calls") or ()]
    # The tiny tagger has never seen the key, and may mask it too.
    assert list(json.loads(call["function"]["arguments"]).values()) == [MASKED]
    assert SECRET not in json.dumps(model.asked)


@each_endpoint
def test_a_whole_reply_arrives_masked(masking, service, model, endpoint):
    model.will_say(PRIVATE)
    answer = ask(masking, endpoint, PUBLIC)
    assert has_passed(answer), answer.text
    assert (f'"{MASKED}"' in answer.text, SECRET in answer.text) == (True, False)
    assert [one["action"] for one in decisions(service.api, GUARD)] == ["mask", "allow"]


@each_endpoint
@pytest.mark.parametrize(("place", "stream"), [("text", True), ("note", True), ("note", False)])
def test_a_reply_that_litellm_cannot_mask_is_blocked(masking, model, endpoint, place, stream):
    model.will_say(**{"text": PUBLIC, place: PRIVATE})
    answer = ask(masking, endpoint, PUBLIC, stream=stream)
    reason = "this call. Ask again without streaming" if stream else "a reply's tool calls"
    assert f"LiteLLM cannot mask {reason}" in answer.text
    assert (PUBLIC in answer.text, SECRET in answer.text) == (False, False)


@each_endpoint
@whole_and_streamed
def test_the_usual_config_blocks_what_needs_a_mask(proxy, model, endpoint, stream, masking):
    model.will_say(PRIVATE)
    for text, subject, num_calls in [(PRIVATE, "request", 0), (PUBLIC, "reply", 1)]:
        answer = ask(proxy, endpoint, text, stream=stream)
        assert f"The {subject} was blocked because it holds text that must be masked" in answer.text
        assert (model.num_calls, SECRET in answer.text) == (num_calls, False)
