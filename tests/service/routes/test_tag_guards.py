"""Tagging probes in a guard, and its `mask` action."""

import json

import pytest
from sqlalchemy import update

from probeserve import Blocked, Client, InvalidInput, ProbeserveWarning
from service.guarding.litellm_masks import APPLIES_MASKS
from store.tables import AliasRecord
from tests.support.api import error_of, ok
from tests.support.deployments import in_one_mode
from tests.support.guards import (
    MASKED,
    PRIVATE,
    PUBLIC,
    SECRET,
    bad,
    chat,
    check,
    database_of,
    decisions,
    monitor,
    new_guard,
    rule,
    stats,
)
from tests.support.litellm import tool_call
from tests.support.tags import passages

IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
KEEPING = {"log": {"texts": "all"}}


def text_part(text):
    return {"type": "text", "text": text}


def test_a_text_comes_back_masked_and_is_counted(api, tagger):
    guard = new_guard(api, rule(tagger, "mask"))
    assert ok(api.get(f"/v1/guards/{guard}"))["warnings"] == []
    masked, allowed = (check(api, guard, text) for text in (PRIVATE, PUBLIC))
    assert (masked["action"], masked["text"], masked["on_error"]) == ("mask", MASKED, "block")
    assert (allowed["action"], "text" in allowed) == ("allow", False)
    (logged,) = decisions(api, guard, action="mask")
    assert passages(PRIVATE, logged["rules"][0]["tags"]) == [(SECRET, "BAD")]
    assert logged["rules"][0]["score"] > logged["rules"][0]["threshold"]
    assert SECRET not in json.dumps(logged)
    counted = stats(api, guard)
    assert (counted["num_masked"], counted["num_blocked"], counted["num_checks"]) == (1, 0, 2)
    assert (counted["rules"][0]["calibrated"], counted["warnings"]) == (None, [])


def test_messages_keep_their_shape_and_each_rule_masks_its_own_roles(api, tagger):
    def conversation(user, note):
        call = {"type": "tool_use", "id": "c", "name": "save", "input": {"note": note}}
        result = {"type": "tool_result", "tool_use_id": "c", "content": note}
        return [
            {"role": "system", "content": PRIVATE},
            {"role": "user", "content": user, "name": None},
            {"role": "assistant", "content": [call]},
            {"role": "user", "content": [result, text_part(user)]},
        ]

    rules = [rule(tagger, "mask", roles) for roles in (["user"], ["tool", "user"], ["assistant"])]
    sent = conversation(PRIVATE, PRIVATE)
    found = check(api, new_guard(api, *rules[:2]), sent)["messages"]
    assert found == [*conversation(MASKED, PRIVATE)[:3], conversation(MASKED, MASKED)[3]]
    arguments = check(api, new_guard(api, rules[2]), sent)["messages"][2]["content"][0]["input"]
    assert list(arguments.values()) == [MASKED]  # the tiny tagger may mask the key too


@in_one_mode
def test_a_long_text_is_masked_to_its_end_and_odd_characters_come_back(api, tagger):
    guard = new_guard(api, rule(tagger, "mask"), **KEEPING)
    reply = check(api, guard, " ".join([PRIVATE] * 300))
    assert reply["usage"]["num_tokens"] > ok(api.get(f"/v1/probes/{tagger}"))["max_tokens"]
    assert (reply["text"].count("<BAD>"), SECRET in reply["text"]) == (300, False)
    (logged,) = decisions(api, guard)[0]["rules"]
    assert (logged["num_tags"], len(logged["tags"])) == (300, 50)
    odd = chat(PUBLIC + " \ud83d\0", PRIVATE)
    reply = check(api, new_guard(api, rule(tagger, "mask", ["assistant"])), odd)
    assert (reply["messages"][0], SECRET in str(reply["messages"])) == (odd[0], False)
    assert SECRET not in check(api, guard, f"{PRIVATE} \ud83d")["text"]


@in_one_mode
def test_a_tagger_can_block_or_log_and_a_block_outranks_a_mask(api, tagger):
    masks, sent = rule(tagger, "mask", ["user"]), chat(PRIVATE, PRIVATE)
    blocked = check(api, new_guard(api, masks, rule(tagger, "block", ["assistant"])), sent)
    assert (blocked["action"], "messages" in blocked) == ("block", False)
    guard = new_guard(api, masks, rule(tagger, "log"), rule(monitor(api), "log"))
    assert check(api, guard, sent)["messages"] == chat(MASKED, PRIVATE)
    assert check(api, guard, chat(PUBLIC, PRIVATE))["action"] == "allow"
    (pair,) = stats(api, guard)["disagreements"]  # the monitor could not mask
    assert (pair["shadow"]["probe"], pair["num_both"], pair["num_only_shadow"]) == (tagger, 1, 1)
    (warning,) = ok(api.get(f"/v1/guards/{guard}"))["warnings"]
    assert (warning["code"], "overlap" in warning["message"]) == ("windows_differ", True)


@in_one_mode
def test_a_log_that_keeps_turns_which_no_rule_masks_is_warned_of(api, tagger):
    def warnings(roles, texts):
        guard = new_guard(api, rule(tagger, "mask", roles), log={"texts": texts})
        return ok(api.get(f"/v1/guards/{guard}"))["warnings"]

    (warning,) = warnings(["user", "tool"], "flagged")
    assert (warning["code"], "assistant" in warning["message"]) == ("log_partly_masked", True)
    assert warnings(["user"], "none") == warnings(None, "all") == []


@in_one_mode
def test_what_was_not_read_does_not_pass_as_masked(api, tagger):
    sent = chat([text_part(PRIVATE), IMAGE])
    strict, lax, blind = (
        check(api, new_guard(api, rule(tagger, "mask"), **policy), sent)
        for policy in ({}, {"on_error": "allow"}, {"skip_media": True})
    )
    assert (strict["action"], strict["error"]["code"]) == ("block", "content_unsupported")
    assert (lax["action"], lax["error"]["code"]) == ("mask", "content_unsupported")
    assert lax["messages"] == blind["messages"] == chat([text_part(MASKED), IMAGE])
    assert ("error" in blind, blind["warnings"][-1]["code"]) == (False, "not_masked")


@in_one_mode
def test_the_maskers_warnings_reach_the_caller_and_the_log(api, tagger):
    guard, more = new_guard(api, rule(tagger, "mask")), {"name": "Ann", "parsed": {"a": SECRET}}
    for text, codes in [(PRIVATE, ["not_masked", "fields_emptied"]), (PUBLIC, ["not_masked"])]:
        reply = check(api, guard, [{"role": "user", "content": text, **more}])
        assert [warning["code"] for warning in reply["warnings"]] == codes
        assert decisions(api, guard)[0]["warnings"] == codes
        assert SECRET not in json.dumps(reply)


@in_one_mode
def test_a_mask_needs_a_tagger_at_every_step(api, deployment, tagger):
    refused = api.put("/v1/guards/unmade", json={"rules": [rule(monitor(api), "mask")]})
    error = error_of(refused, 422)
    assert (error["code"], error["field"]) == ("task_unsupported", "rules[0].probe")
    for name in ("masks", "blocks"):
        ok(api.put(f"/v1/aliases/{name}", json={"probe": tagger}))
    guard = new_guard(api, rule("masks", "mask"), rule("blocks", "log"), **KEEPING)
    ok(api.put("/v1/aliases/blocks", json={"probe": monitor(api)}))
    error = error_of(api.put("/v1/aliases/masks", json={"probe": monitor(api)}), 409)
    assert (error["code"], guard in error["message"]) == ("alias_in_use", True)

    # As if it had moved while the guard was being saved.
    with database_of(deployment) as database, database.begin() as session:
        session.execute(update(AliasRecord).filter_by(name="masks").values(probe_id=monitor(api)))
    reply = check(api, guard, PRIVATE)
    assert (reply["action"], reply["error"]["code"]) == ("block", "task_unsupported")
    (logged,) = decisions(api, guard)
    assert ("text" in logged, logged["sampling_rate"]) == (False, 0)


def test_the_log_keeps_texts_masked_unless_it_is_asked_not_to(api, tagger):
    rules = rule(tagger, "mask", ["user"]), rule(monitor(api), roles=["user"])
    sent = chat(f"{PRIVATE} {bad()}")
    guard = new_guard(api, *rules, **KEEPING)
    assert check(api, guard, sent)["action"] == "block"
    (logged,) = decisions(api, guard)
    assert (logged["is_masked"], MASKED in logged["messages"][0]["content"]) == (True, True)
    assert SECRET not in json.dumps(logged)
    assert ("peak" in logged["rules"][1], "passage" in logged["rules"][1]) == (True, False)
    project = ok(api.post("/v1/projects", json={"guard": guard}), 201)
    assert project["probe"] == monitor(api)
    assert "texts_masked" in [warning["code"] for warning in project["warnings"]]

    guard = new_guard(api, *rules, log={"texts": "all", "unmasked": True})
    check(api, guard, sent)
    (logged,) = decisions(api, guard)
    assert (logged["messages"], "is_masked" in logged) == (sent, False)
    assert (SECRET, "BAD") in passages(sent[0]["content"], logged["rules"][0]["kept_tags"])


@in_one_mode
def test_a_taggers_decision_takes_no_label_and_starts_no_project(api, tagger):
    guard = new_guard(api, rule(tagger, "block"), **KEEPING)
    path = f"/v1/guards/{guard}/decisions/{check(api, guard, PRIVATE)['id']}/label"
    for refused in (
        api.put(path, json={"label": "BAD"}),
        api.post("/v1/projects", json={"guard": guard}),
    ):
        assert error_of(refused, 422)["code"] == "task_unsupported"


@in_one_mode
def test_a_moderation_flags_what_needs_a_mask(api, tagger):
    model = f"guard:{new_guard(api, rule(tagger, 'mask'))}"
    body = {"model": model, "input": [PRIVATE, PUBLIC, f"{PRIVATE} \ud83d"]}
    private, public, odd = ok(api.post_json("/v1/moderations", body))["results"]
    assert (private["flagged"], private["masked_text"], odd["flagged"]) == (True, MASKED, True)
    assert private["categories"] == {"BAD": True, "GOOD": False}
    assert (public["flagged"], "masked_text" in public) == (False, False)


@in_one_mode
def test_a_stream_never_yields_what_needs_a_mask(api, deployment, tagger):
    def stream(prompt, *rules):
        return client.guard(new_guard(api, *rules)).stream(prompt, iter([PRIVATE]))

    with Client(deployment.url) as client:
        for roles in (None, ["assistant"]):
            with pytest.raises(InvalidInput, match="a stream cannot be masked"):
                next(stream(PUBLIC, rule(tagger, "mask", roles)))
        with pytest.raises(Blocked):
            next(stream(PUBLIC, rule(tagger, "block")))
        with pytest.warns(ProbeserveWarning, match="passages in the prompt"):
            assert list(stream(PRIVATE, rule(tagger, "mask", ["user"]))) == [PRIVATE]


def ask_as_litellm(api, guard, kind, applies_masks=True, **body):
    path = f"/v1/guards/{guard}/beta/litellm_basic_guardrail_api"
    headers = {APPLIES_MASKS: "true"} if applies_masks else {}
    return ok(api.post(path, json={"input_type": kind, **body}, headers=headers))


@in_one_mode
def test_litellm_gets_texts_where_they_can_hold_the_whole_mask(api, tagger):
    def ask(kind, roles=None, **body):
        answer = ask_as_litellm(api, new_guard(api, rule(tagger, "mask", roles)), kind, **body)
        assert answer.pop("action") == "GUARDRAIL_INTERVENED"
        return answer

    texts = [PUBLIC, PRIVATE]
    assert ask("response", texts=texts) == {"texts": [PUBLIC, MASKED]}
    assert ask("request", texts=texts) == {"texts": [PUBLIC, MASKED]}
    assert ask("request", texts=texts, structured_messages=chat(*texts))["texts"][1] == MASKED
    unlisted = ask("request", texts=[PUBLIC], structured_messages=chat(*texts))
    assert unlisted == {"structured_messages": chat(PUBLIC, MASKED)}
    twice = [PRIVATE, PRIVATE]
    one_role = ask("request", ["user"], texts=twice, structured_messages=chat(*twice))
    assert one_role == {"structured_messages": chat(MASKED, PRIVATE)}


CALL = tool_call(json.dumps({"note": PRIVATE}))


@in_one_mode
@pytest.mark.parametrize(
    ("kind", "body", "reason"),
    [
        ("response", {"texts": [PRIVATE], "applies_masks": False}, "without streaming"),
        ("request", {"texts": [PRIVATE], "applies_masks": False}, APPLIES_MASKS),
        ("response", {"texts": [PRIVATE], "tool_calls": [CALL]}, "tool calls"),
        ("request", {"structured_messages": chat(PUBLIC), "tool_calls": [CALL]}, "this shape"),
    ],
)
def test_a_mask_that_litellm_would_drop_is_a_block(api, tagger, kind, body, reason):
    guard = new_guard(api, rule(tagger, "mask"), on_error="allow")
    answer = ask_as_litellm(api, guard, kind, **body)
    assert (answer["action"], reason in answer["blocked_reason"]) == ("BLOCKED", True)
    (logged,) = decisions(api, guard)
    assert (logged["action"], logged["warnings"][-1]) == ("block", "mask_unsupported")
