"""Checks while the log, the database or the worker is away."""

from functools import partial

import httpx
import pytest

from tests.support.api import Api, error_of, ok
from tests.support.faults import paused
from tests.support.guards import bad, chat, check, decisions, fine, monitor, new_guard, rule, stats
from tests.support.processes import eventually, free_port


def test_checks_go_on_while_the_log_cannot_be_written_and_the_overflow_is_counted(cluster, sql):
    api = cluster.api
    guard = new_guard(api, log={"texts": "all"})
    large = [{"role": "user", "content": fine()}, {"role": "tool", "content": " " * 200_000}]
    with sql.transaction():
        sql.execute("LOCK decisions, guard_counts")
        made = [check(api, guard, large) for _ in range(4)]  # two fill the queue
        made.append(check(api, guard, bad()))
        assert [reply["action"] for reply in made] == ["allow"] * 4 + ["block"]
    eventually(lambda: len(decisions(api, guard)) == 3)
    found = stats(api, guard)
    assert (found["num_checks"], found["num_unlogged"]) == (5, 2)
    assert [warning["code"] for warning in found["warnings"]] == ["decisions_unlogged"]
    assert api.metric("guard_decisions_unlogged_total", guard=guard) == 2


def test_without_the_database_a_guard_holds_as_last_seen_and_its_log_catches_up(
    cluster, own_postgres
):
    api = cluster.api
    guard = new_guard(api)
    made = [check(api, guard, fine())]
    own_postgres.stop()
    try:
        made += [check(api, guard, fine()), check(api, guard, bad())]
        unseen = api.post("/v1/guards/unseen/check", json={"text": fine()})
    finally:
        own_postgres.start()
    assert error_of(unseen, 503)["code"] == "database_unavailable"
    assert [reply["action"] for reply in made] == ["allow", "allow", "block"]
    assert [warning["code"] for warning in made[-1]["warnings"]] == ["guard_stale"]
    eventually(lambda: api.get(f"/v1/guards/{guard}").is_success)
    assert [one["id"] for one in decisions(api, guard)] == [one["id"] for one in made[::-1]]


@pytest.mark.parametrize(
    ("action", "on_error", "expected"),
    [("block", "block", "block"), ("block", "allow", "allow"), ("log", "block", "allow")],
)
def test_a_stalled_worker_is_a_failure_at_the_guard_s_limit(cluster, action, on_error, expected):
    api = cluster.api
    guard = new_guard(api, rule(monitor(api), action), on_error=on_error, timeout_seconds=0.2)
    with paused(cluster.workers["score"]):
        reply = check(api, guard, bad())
    (result,) = reply["rules"]
    assert (reply["action"], result["status"]) == (expected, "failed")
    assert result["error"]["code"] == "check_timed_out"
    assert api.metric("guard_rule_failures_total", guard=guard, code="check_timed_out") == 1


def test_a_shadow_probe_that_cannot_be_loaded_fails_alone(cluster, own_postgres):
    api = cluster.api
    unloaded = api.calibrate(monitor(api), threshold=0.7)["result"]["probe"]
    guard = new_guard(api, rule(monitor(api)), rule(unloaded, "log"))
    check(api, new_guard(api), fine())
    own_postgres.stop()
    try:
        reply = check(api, guard, fine())
    finally:
        own_postgres.start()
    eventually(lambda: api.get(f"/v1/guards/{guard}").is_success)
    live, shadow = reply["rules"]
    assert (reply["action"], live["status"]) == ("allow", "passed")
    assert shadow["error"]["code"] == "database_unavailable"


def test_a_database_that_hangs_is_one_that_is_down(cluster, sql):
    api = cluster.api
    guard = new_guard(api)
    with sql.transaction():
        sql.execute("LOCK guards")
        reply = ok(api.post(f"/v1/guards/{guard}/check", json={"text": bad()}, timeout=15))
    assert (reply["action"], reply["warnings"][0]["code"]) == ("block", "guard_stale")


def test_a_check_that_its_caller_gives_up_on_is_counted_as_failed(cluster):
    api = cluster.api
    guard = new_guard(api, on_error="allow")
    with paused(cluster.workers["score"]):
        with pytest.raises(httpx.TimeoutException):
            api.post(f"/v1/guards/{guard}/check", json={"text": bad()}, timeout=1)
        failures = partial(api.metric, "guard_rule_failures_total", guard=guard)
        eventually(lambda: failures(code="check_abandoned") == 1)
    (logged,) = decisions(api, guard, failed=True)
    assert (logged["action"], stats(api, guard)["num_failed"]) == ("allow", 1)


def test_deleting_reaches_a_decision_that_waits_for_its_shadow_rule(cluster):
    api = cluster.api
    rules = rule(monitor(api), "block", ["assistant"]), rule(monitor(api), "log")
    guard = new_guard(api, *rules, log={"texts": "all"})
    with paused(cluster.workers["score"]):
        made = [check(api, guard, chat(bad()), metadata={"user": user}) for user in (1, 2)]
        assert [reply["rules"][1]["status"] for reply in made] == ["pending"] * 2
        body = {"metadata": {"user": "1"}}
        deleted = ok(api.request("DELETE", f"/v1/guards/{guard}/decisions", json=body))
    assert deleted["num_deleted"] == 1
    (kept,) = eventually(lambda: decisions(api, guard))
    assert (kept["id"], kept["flagged"]) == (made[1]["id"], True)


def test_an_api_that_stops_logs_the_decisions_that_wait_for_a_shadow_rule(cluster):
    rules = rule(monitor(cluster.api), "block", ["assistant"]), rule(monitor(cluster.api), "log")
    guard, port = new_guard(cluster.api, *rules), free_port()
    second = cluster.start_api(port)
    with Api(f"http://127.0.0.1:{port}", None) as api:
        eventually(lambda: api.get("/readyz").is_success, ignoring=[httpx.TransportError])
        with paused(cluster.workers["score"]):
            reply = check(api, guard, chat(bad()))
            second.stop()
    logged = [(one["id"], one["rules"][1]["error"]) for one in decisions(cluster.api, guard)]
    assert logged == [(reply["id"], "check_abandoned")]
