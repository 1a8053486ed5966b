"""A guard's rules, what a check answers, and what the guard keeps others from changing."""

import openai
import pytest

from tests.support.api import Api, error_of, make_rows, ok
from tests.support.deployments import in_one_mode
from tests.support.guards import bad, chat, check, decisions, fine, monitor, new_guard, rule
from tests.support.needles import conversation


def statuses(reply):
    return [result["status"] for result in reply["rules"]]


def point(api, alias, probe):
    return api.put(f"/v1/aliases/{alias}", json={"probe": probe})


def test_each_rule_reads_its_own_roles_and_only_a_block_rule_blocks(api):
    probe = monitor(api)
    guard = new_guard(api, rule(probe, "block", ["user"]), rule(probe, "log", ["assistant"]))
    cases = [
        (chat(fine()), "allow", ["passed", "skipped"]),
        (chat(bad()), "block", ["flagged", "skipped"]),
        (chat(fine(), bad()), "allow", ["passed", "flagged"]),
        (chat(bad(), fine()), "block", ["flagged", "passed"]),
        (chat(fine(), " "), "allow", ["passed", "skipped"]),
        (bad(), "block", ["flagged", "flagged"]),
        ("", "allow", ["skipped", "skipped"]),
    ]
    for content, action, expected in cases:
        reply = check(api, guard, content)
        assert (reply["action"], statuses(reply), "error" in reply) == (action, expected, False)


def test_a_check_gives_the_scores_of_score_and_reads_only_what_is_new(api):
    probe, messages = monitor(api), conversation(41, bad_at=23, seed=5)
    guard = new_guard(api, rule(probe, "block", ["user"]), rule(probe, "log", ["assistant"]))
    before = api.metric("tokens_total")
    first = check(api, guard, messages[:-1])
    assert api.metric("tokens_total") - before == first["usage"]["num_tokens"] > 400
    reply = check(api, guard, messages)
    assert reply["usage"]["num_cached_tokens"] > first["usage"]["num_tokens"] - 5
    for result in reply["rules"]:
        request = {"probes": [probe], "conversations": [messages], "roles": result["roles"]}
        alone = ok(api.post("/v1/score", json=request))["results"][0]["predictions"][probe]
        found = result["prediction"]
        assert found["probabilities"] == pytest.approx(alone["probabilities"], abs=1e-4)
        assert found["peak"] == alone["peak"]
    assert found["peak"]["message"] == 23


def test_a_caller_goes_on_by_dropping_the_turn_that_the_peak_names(api):
    guard, messages = new_guard(api), chat(fine(1), fine(2), bad(), fine(3), fine(4))
    reply = check(api, guard, messages)
    assert reply["action"] == "block"
    del messages[reply["rules"][0]["prediction"]["peak"]["message"]]
    assert check(api, guard, messages)["action"] == "allow"


@in_one_mode
def test_a_probe_that_would_cut_a_text_reads_it_whole(api):
    request = {"positive_label": "apple", "max_tokens": 16, "specs": [{"method": "rolling"}]}
    probe = api.train_probe(layers=[1], **request)
    text = " ".join(["lovely warm kind superb"] * 20 + ["cold rude stale awful"] * 4)
    assert api.predict(probe, [text])[0]["label"] == "zebra"
    assert check(api, new_guard(api, rule(probe)), text)["action"] == "block"


@in_one_mode
@pytest.mark.parametrize("on_error", ["block", "allow"])
def test_a_failure_follows_on_error_unless_it_is_a_log_rule_s(api, deployment, on_error):
    """The encoder has no chat template, so its probe fails on every conversation."""
    broken = api.train_probe(model=deployment.models[1], positive_label="apple")
    live = new_guard(api, rule(monitor(api)), rule(broken), on_error=on_error)
    reply = check(api, live, chat(fine()))
    assert (reply["action"], statuses(reply)) == (on_error, ["passed", "failed"])
    assert reply["error"] == reply["rules"][1]["error"]
    assert "prediction" not in reply["rules"][1]
    assert check(api, live, chat(bad()))["action"] == "block"
    assert decisions(api, live)[1]["rules"][1]["error"] == reply["error"]["code"]

    shadow = new_guard(api, rule(monitor(api)), rule(broken, "log"), on_error=on_error)
    reply = check(api, shadow, chat(fine()))
    assert (reply["action"], statuses(reply)) == ("allow", ["passed", "failed"])
    assert ("error" in reply, reply["on_error"]) == (False, on_error)


@in_one_mode
@pytest.mark.parametrize(
    ("content", "code"),
    [([{"role": "robot", "content": "hi"}], "invalid_request"), ("a " * 600_000, "text_too_large")],
    ids=["unreadable", "too long"],
)
def test_a_text_that_cannot_be_read_is_a_failure_too(api, content, code):
    reply = check(api, new_guard(api), content)
    assert (reply["action"], reply["error"]["code"]) == ("block", code)
    reply = check(api, new_guard(api, rule(monitor(api), "log")), content)
    assert (reply["action"], reply["on_error"], statuses(reply)) == ("allow", "allow", ["failed"])


def test_a_rule_follows_its_alias_and_the_log_says_which_probe_it_was(api):
    first = monitor(api)
    lenient = api.calibrate(first, threshold=1 - 1e-15)["result"]["probe"]
    ok(point(api, "followed", first))
    guard = new_guard(api, rule("followed"))
    assert check(api, guard, "so kind rude cold menu")["rules"][0]["prediction"]["probe"] == first
    ok(point(api, "followed", lenient))
    assert ok(api.get(f"/v1/guards/{guard}"))["probes"] == {"followed": lenient}
    assert check(api, guard, fine())["rules"][0]["prediction"]["probe"] == lenient
    logged = [decision["rules"][0] for decision in decisions(api, guard)]
    assert [(one["probe_id"], one["threshold"]) for one in logged] == [
        (lenient, 1 - 1e-15),
        (first, 0.5),
    ]


def test_what_a_guard_needs_cannot_be_taken_from_it(api):
    by_id = api.calibrate(monitor(api), threshold=0.6)["result"]["probe"]
    unable = api.train_probe()
    ok(point(api, "needed", unable))
    ok(point(api, "needed", monitor(api)))
    guard = new_guard(api, rule(by_id), rule("needed", "log"))
    refusals = [
        (api.delete(f"/v1/probes/{by_id}"), "probe_in_use"),
        (api.delete("/v1/aliases/needed"), "alias_in_use"),
        (point(api, "needed", unable), "alias_in_use"),
        (api.post("/v1/aliases/needed/rollback"), "alias_in_use"),
    ]
    for response, code in refusals:
        error = error_of(response, 409)
        assert (error["code"], guard in error["message"]) == (code, True)
    promotion = api.train(alias="needed")["result"]["promotion"]
    assert (promotion["moved"], guard in promotion["reason"]) == (False, True)
    alias = ok(api.get("/v1/aliases/needed"))
    assert (alias["probe"], alias["history"]) == (monitor(api), [unable])

    ok(api.delete(f"/v1/guards/{guard}"), 204)
    ok(api.delete(f"/v1/probes/{by_id}"), 204)
    ok(api.delete("/v1/aliases/needed"), 204)
    response = api.post(f"/v1/guards/{guard}/check", json={"text": "hi"})
    assert error_of(response, 404)["code"] == "guard_not_found"


def test_a_change_raises_the_version_and_can_ask_for_the_old_one(api):
    guard = new_guard(api, rule(monitor(api), "log"), expected_version=0)
    path, blocking = f"/v1/guards/{guard}", {"rules": [rule(monitor(api))], "expected_version": 1}
    assert check(api, guard, bad())["action"] == "allow"
    assert [ok(api.put(path, json=blocking))["version"] for _ in range(2)] == [2, 2]
    stale = api.put(path, json=blocking | {"on_error": "allow"})
    assert error_of(stale, 409)["code"] == "guard_changed"
    assert check(api, guard, bad())["action"] == "block"
    assert [decision["version"] for decision in decisions(api, guard)] == [2, 1]
    listed = next(one for one in api.all_of("/v1/guards", limit=3) if one["name"] == guard)
    assert (listed["on_error"], listed["log"]) == (
        "block",
        {"days": 7, "texts": "none", "sample": 0, "unmasked": False},
    )


@in_one_mode
def test_a_guard_that_could_not_work_is_refused_and_a_doubtful_one_is_warned_of(api):
    def put(*rules, **policy):
        return api.put("/v1/guards/doubtful", json={"rules": rules, **policy})

    good = rule(monitor(api))
    refusals = [
        (put(good, rule("nobody")), 404, "probe_not_found", "rules[1].probe"),
        (put(rule(api.train_probe())), 422, "positive_label_required", "rules[0].probe"),
        (put(rule(monitor(api), "warn")), 422, "invalid_request", "rules[0].action"),
        (put(), 422, "invalid_request", "rules"),
        (put(good, log={"days": 0}), 422, "invalid_request", "log.days"),
    ]
    for response, status, *expected in refusals:
        error = error_of(response, status)
        assert [error["code"], error["field"]] == expected
    assert ok(put(good))["warnings"] == []
    plain = api.train_probe(positive_label="apple", max_tokens=20)
    warnings = ok(put(good, rule(plain, "log"), log={"sample": 0.1}))["warnings"]
    codes = ["no_threshold", "score_can_fall", "windows_differ", "sample_ignored"]
    assert [warning["code"] for warning in warnings] == codes


@in_one_mode
def test_any_category_flags_and_the_log_has_the_leading_one(api):
    rows = make_rows(90, labels=("zebra", "apple", "mango"))
    rows = [{"text": r["text"], "labels": [r["label"]] * (r["label"] != "mango")} for r in rows]
    guard = new_guard(api, rule(api.train_probe(rows, layers=[1])))
    texts = [rows[2]["text"], rows[1]["text"]]
    assert [check(api, guard, text)["action"] for text in texts] == ["allow", "block"]
    logged = decisions(api, guard)[0]["rules"][0]
    assert (logged["label"], logged["threshold"], logged["score"] > 0.5) == ("apple", 0.5, True)


def test_a_score_key_may_check_and_nothing_more(guarded):
    guard = new_guard(guarded.api, rule(guarded.api.train_probe(positive_label="apple")))
    path = f"/v1/guards/{guard}"
    with Api(guarded.url, "score-key") as scorer:
        decision = check(scorer, guard, "warm")["id"]
        others = [
            *(scorer.get(path + end) for end in ("", "/decisions", "/stats")),
            scorer.get(f"{path}/decisions/{decision}"),
            scorer.put(path, json={}),
            scorer.delete(f"{path}/decisions"),
        ]
    assert {error_of(response, 403)["code"] for response in others} == {"key_only_scores"}
    assert [one["id"] for one in decisions(guarded.api, guard)] == [decision]


@in_one_mode
def test_a_peak_is_in_what_was_sent_and_its_passage_in_what_was_kept(api):
    guard = new_guard(api, rule(monitor(api), roles=["tool"]), log={"texts": "all"})
    results = [
        {"type": "tool_result", "tool_use_id": name, "content": text}
        for name, text in (("a", fine()), ("b", bad()))
    ]
    reply = check(api, guard, [*chat(fine(), fine(1)), {"role": "user", "content": results}])
    peak, (logged,) = reply["rules"][0]["prediction"]["peak"], decisions(api, guard)[0]["rules"]
    assert (reply["action"], peak["message"], peak["field"]) == ("block", 2, "content[1].content")
    assert (logged["peak"], logged["passage"]["message"]) == (peak, 3)
    assert logged["passage"]["text"] == bad()[peak["start"] : peak["end"]]


@in_one_mode
@pytest.mark.parametrize(
    ("policy", "roles", "action", "status"),
    [
        ({}, None, "block", "failed"),
        ({"on_error": "allow"}, None, "allow", "failed"),
        ({"skip_media": True}, None, "allow", "passed"),
        ({}, ["assistant"], "allow", "passed"),
    ],
)
def test_an_image_is_never_passed_without_a_word_and_hides_no_text(
    api, policy, roles, action, status
):
    guard = new_guard(api, rule(monitor(api), roles=roles), **policy)
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    asked = [{"type": "text", "text": fine()}, image]
    reply = check(api, guard, chat(asked, fine(1)))
    assert (reply["action"], statuses(reply)) == (action, [status])
    assert [warning["code"] for warning in reply["warnings"]] == ["media_left_out"]
    assert statuses(check(api, guard, chat(asked, bad()))) == ["flagged"]


def test_openai_s_moderation_client_can_ask_a_guard(api, deployment):
    def moderate(guard, *texts):
        with openai.OpenAI(base_url=f"{deployment.url}/v1", api_key="none") as client:
            results = client.moderations.create(input=texts, model=f"guard:{guard}").results
        return [result.to_dict() for result in results]

    probe = monitor(api)
    live, shadow = new_guard(api), new_guard(api, rule(probe, "log"))
    passed, flagged, failed = moderate(live, fine(), bad(), "a " * 600_000)
    assert [one["flagged"] for one in (passed, flagged, failed)] == [False, True, True]
    assert (flagged["categories"], failed["categories"]) == ({probe: True}, {})
    assert failed["error"]["code"] == "text_too_large"
    assert [one["id"] for one in decisions(api, live, flagged=True)] == [flagged["decision"]]
    (unseen,) = moderate(shadow, bad())
    assert (unseen["flagged"], unseen["categories"]) == (False, {})
    assert decisions(api, shadow)[0]["flagged"]
    with pytest.raises(openai.NotFoundError):
        moderate("nobody", "hi")


@in_one_mode
def test_a_block_of_an_unknown_type_hides_no_text(api):
    guard = new_guard(api, rule(monitor(api), roles=["user", "tool"]), on_error="allow")
    novel = [{"type": "hologram", "words": fine()}]
    assert statuses(check(api, guard, chat(bad(), novel))) == ["flagged"]
    assert statuses(check(api, guard, chat(fine(), novel))) == ["passed"]
    assert statuses(check(api, guard, chat(novel))) == ["failed"]
    record = {"type": "function_call_output", "output": [{"type": "record", "status": bad()}]}
    assert statuses(check(api, guard, [*chat(fine(), fine(1)), record])) == ["flagged"]
