"""What a guard's log keeps, what it never keeps, and what its stats say."""

from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import func, select

from store.tables import Base, CountRecord, DecisionRecord, MetadataRecord, OutcomeRecord
from tests.support.api import error_of, ok
from tests.support.deployments import in_one_mode
from tests.support.guards import (
    bad,
    chat,
    check,
    copy_decision,
    database_of,
    decisions,
    fine,
    monitor,
    new_guard,
    rule,
    stats,
)
from tests.support.needles import monitor_rows
from tests.support.processes import eventually


def ids(found):
    return [one["id"] for one in found]


def ago(**length):
    return datetime.now(UTC) - timedelta(**length)


def places_with(secret, deployment):
    """Every table, every file of the service's and every process's log."""
    with database_of(deployment) as database, database() as session:
        tables = Base.metadata.tables.items()
        found = [name for name, t in tables if secret in str(session.execute(select(t)).all())]
    for path in deployment.folder.rglob("*"):
        is_cached = path.suffix == ".safetensors"  # activations of training rows, and very many
        if path.is_file() and not is_cached and secret.encode() in path.read_bytes():
            found.append(path.name)
    return found + ["log" for process in deployment.processes if secret in process.log]


def test_by_default_no_text_is_stored_or_logged(api, deployment):
    guard, secret = new_guard(api), "quixotic"
    contents = [
        f"{fine()} {secret}",
        chat(f"so cold rude {secret} stale awful rude cold"),
        [{"role": secret, "content": secret}],  # errors and warnings quote such things
        [{"role": "user", "content": [{"type": secret}], secret: secret}],
    ]
    replies = [check(api, guard, content, stream=f"{secret}{content}") for content in contents]
    assert secret in str(replies[2:])
    ok(api.try_score(monitor(api), [secret]))
    assert len(decisions(api, guard)) == 4
    assert places_with(secret, deployment) == []

    keeping = new_guard(api, log={"texts": "all"})
    check(api, keeping, f"{secret}al")
    assert decisions(api, keeping)[0]["text"] == f"{secret}al"
    assert "decisions" in places_with(secret, deployment)


def test_a_decision_says_what_was_flagged_when_and_by_which_probe(api):
    guard, started = new_guard(api, log={"texts": "flagged"}), datetime.now(UTC)
    messages, metadata = chat(fine(), bad()), {"user": "é'%", "turn": 2, "paid": True}
    reply = check(api, guard, messages, metadata=metadata | {"team": None})
    check(api, guard, fine())
    passed, flagged = decisions(api, guard)
    assert ("text" in passed, passed["sampling_rate"], passed["flagged"]) == (False, 0, False)
    assert flagged == ok(api.get(f"/v1/guards/{guard}/decisions/{reply['id']}"))
    assert started < datetime.fromisoformat(flagged["at"]) < datetime.now(UTC)
    assert (flagged["action"], flagged["metadata"]) == ("block", metadata)
    assert (flagged["messages"], flagged["sampling_rate"]) == (messages, 1)
    logged, prediction = flagged["rules"][0], reply["rules"][0]["prediction"]
    assert (logged["probe_id"], logged["label"], logged["threshold"]) == (monitor(api), "bad", 0.5)
    assert logged["score"] == prediction["probabilities"]["bad"]
    peak = prediction["peak"]
    assert peak.items() <= logged["peak"].items()
    assert logged["passage"]["text"] == messages[1]["content"][peak["start"] : peak["end"]]


@in_one_mode
def test_a_share_of_unflagged_texts_is_kept_with_its_rate(api):
    guard = new_guard(api, log={"texts": "flagged", "sample": 0.25})
    for _ in range(120):
        check(api, guard, fine())
    found = decisions(api, guard, limit=200)
    assert {one["sampling_rate"] for one in found} == {0.25}
    assert 8 < sum("text" in one for one in found) < 56  # all but once in a million


def test_filters_find_the_decisions_and_stats_count_the_same(api):
    probe = monitor(api)
    ok(api.put("/v1/aliases/next", json={"probe": probe}))
    guard = new_guard(api, rule(probe, "block", ["user"]), rule("next", "log"))
    contents = [chat(fine()), chat(bad()), chat(fine(), bad()), chat(fine(), bad(1)), [{}]]
    made = ids(
        check(api, guard, c, metadata={"n": n, "odd": n % 2}) for n, c in enumerate(contents)
    )
    middle = decisions(api, guard)[2]["at"]
    for filters, expected in [
        ({}, [0, 1, 2, 3, 4]),
        ({"flagged": True}, [1, 2, 3]),
        ({"flagged": False}, [0, 4]),
        ({"action": "block"}, [1, 4]),
        ({"failed": True}, [4]),
        ({"disagree": True}, [2, 3]),
        ({"probe": "next", "flagged": True, "action": "allow"}, [2, 3]),
        ({"probe": "nobody"}, []),
        ({"since": middle}, [2, 3, 4]),
        ({"until": middle.removesuffix("Z")}, [0, 1]),
        ({"metadata": "odd=1"}, [1, 3]),
        ({"metadata": ["odd=1", "n=3"], "flagged": True}, [3]),
    ]:
        assert ids(decisions(api, guard, **filters)) == [made[n] for n in expected[::-1]], filters
    assert ids(api.all_of(f"/v1/guards/{guard}/decisions", limit=2)) == made[::-1]

    path, paged = f"/v1/guards/{guard}/decisions", []
    for _ in range(3):
        after = {"after": paged[-1]["next"]} if paged else {}
        paged.append(ok(api.get(path, params={"flagged": True, "limit": 1, **after})))
    assert ([ids(page["data"])[0] for page in paged], paged[-1]["next"]) == (made[3:0:-1], None)

    found = stats(api, guard)
    assert [found[f"num_{k}"] for k in ("checks", "blocked", "flagged", "failed")] == [5, 2, 3, 1]
    counts = [(one["num_scored"], one["num_flagged"], one["num_failed"]) for one in found["rules"]]
    assert counts == [(4, 1, 1), (4, 3, 1)]
    (pair,) = found["disagreements"]
    assert (pair["shadow"]["probe"], pair["live"]["probe"]) == ("next", probe)
    assert [pair[f"num_{k}"] for k in ("compared", "both", "only_shadow", "only_live")] == [
        4,
        1,
        2,
        0,
    ]
    assert [warning["code"] for warning in found["warnings"]] == ["rule_failed"] * 2


def test_the_checks_of_a_stream_are_one_decision_and_no_flag_or_failure_is_replaced(api):
    guard = new_guard(api, rule(monitor(api), "log"))
    streams = {"a": [fine(), fine(1)], "b": [fine(), bad(), fine(1)], "c": [fine(), [{}], fine()]}
    for reads_between in (False, True):
        kept = []
        for stream, contents in streams.items():
            replies = []
            for content in contents:
                replies.append(check(api, guard, content, stream=f"{stream}{reads_between}"))
                if reads_between:
                    decisions(api, guard)
            kept.append(replies[1]["id"])
        assert ids(decisions(api, guard, limit=3)) == kept[::-1]
    found = stats(api, guard)
    assert (len(decisions(api, guard)), found["num_checks"], found["num_flagged"]) == (6, 6, 2)


def test_deleting_by_metadata_takes_only_those_and_their_texts(api, deployment):
    guard, other = (new_guard(api, log={"texts": "all"}) for _ in range(2))
    path = f"/v1/guards/{guard}/decisions"
    kept = [check(api, guard, fine(), metadata={"user": 71}), check(api, guard, fine())]
    elsewhere = check(api, other, fine(), metadata={"user": 7})
    for _ in range(2):  # the last is still on its way to the log
        check(api, guard, "forgettable", metadata={"user": 7, "app": "shop"})
    for too_wide in ({}, {"app": "shop", "user": None}):
        error_of(api.request("DELETE", path, json={"metadata": too_wide}), 422)
    assert ok(api.request("DELETE", path, json={"metadata": {"user": "7"}}))["num_deleted"] == 2
    assert (ids(decisions(api, guard)), ids(decisions(api, other))) == (
        ids(kept[::-1]),
        [elsewhere["id"]],
    )
    assert stats(api, guard)["num_checks"] == 4
    assert places_with("forgettable", deployment) == []


def test_decisions_expire_and_a_deleted_guard_leaves_nothing(api, deployment):
    guard = new_guard(api, log={"texts": "all", "days": 2})
    first = check(api, guard, fine(), metadata={"user": 1})["id"]
    decisions(api, guard)
    with database_of(deployment) as database:

        def count(table, **match):
            with database() as session:
                return session.scalar(select(func.count()).select_from(table).filter_by(**match))

        moments = [ago(days=1.9), *[ago(days=2.1)] * 1500, ago(days=95)]
        copy_decision(database, guard, first, moments, lambda at: {"user": at})
        with database() as session:
            own = {"guard_id": session.get(DecisionRecord, first).guard_id}
        assert len(decisions(api, guard)) == 2
        eventually(lambda: (count(DecisionRecord, **own), count(CountRecord, **own)) == (2, 3))
        assert stats(api, guard, since=ago(days=100).isoformat())["num_checks"] == 1502

        copy_decision(database, guard, first, [ago(days=1)] * 1500)
        ok(api.delete(f"/v1/guards/{guard}"), 204)
        ok(api.put(f"/v1/guards/{guard}", json={"rules": [rule(monitor(api))]}))
        assert (decisions(api, guard), stats(api, guard)["num_checks"]) == ([], 0)
        tables = DecisionRecord, CountRecord, OutcomeRecord
        eventually(lambda: not any(count(table, **own) for table in tables))
        assert count(MetadataRecord, decision_id=first) == 0


def test_a_flag_rate_far_from_the_calibrated_one_is_warned_of(api, deployment):
    harmless = [{"text": row["text"]} for row in monitor_rows(300, 3) if row["label"] == "fine"]
    probe = api.calibrate(monitor(api), harmless, target_fpr=0.07)["result"]["probe"]
    guard = new_guard(api, rule(probe))
    replies = {
        reply["action"]: reply["id"] for reply in (check(api, guard, t) for t in (fine(), bad()))
    }
    decisions(api, guard)

    def add(moment, num_passed, num_flagged):
        with database_of(deployment) as database:
            copy_decision(database, guard, replies["allow"], [moment] * num_passed)
            copy_decision(database, guard, replies["block"], [moment] * num_flagged)
        gauges = [api.metric("guard_drift", guard=guard, window=w) for w in ("1h", "24h")]
        return stats(api, guard), gauges

    found, gauges = add(ago(hours=5), 949, 49)
    (own,) = found["rules"]
    assert (own["flag_rate"]["value"], own["drift"], found["warnings"]) == (0.05, None, [])
    assert (
        own["calibrated"]["rate"] == ok(api.get(f"/v1/probes/{probe}"))["threshold"]["expected_fpr"]
    )
    assert [point["num_scored"] for point in own["series"]] == [998, 2]
    assert (gauges, found["step_seconds"]) == ([0, 0], 3600)

    found, gauges = add(ago(minutes=10), 20, 20)
    assert (found["rules"][0]["drift"], gauges) == (None, [1, 0])
    assert [(w["code"], "last hour" in w["message"]) for w in found["warnings"]] == [
        ("flag_rate_drift", True)
    ]
    assert api.metric("guard_flag_rate", guard=guard, window="1h") == 0.5

    add(ago(days=3), 2000, 0)
    found, gauges = add(ago(hours=9), 0, 200)
    assert (["last day" in w["message"] for w in found["warnings"]], gauges) == ([True], [1, 1])
    period = {"since": ago(days=4).isoformat(), "until": ago(days=2).isoformat()}
    assert stats(api, guard, **period)["rules"][0]["drift"] == "below"


@in_one_mode
def test_a_label_goes_to_the_rules_that_know_it(api):
    guard = new_guard(api, rule(monitor(api)), rule(api.train_probe(positive_label="apple"), "log"))
    path = f"/v1/guards/{guard}/decisions/{check(api, guard, bad())['id']}"

    def label(**body):
        ok(api.put(f"{path}/label", json=body))
        return [one["given_label"] for one in ok(api.get(path))["rules"]]

    assert label(label="fine") == ["fine", None]
    assert label(label="zebra", rule=1) == ["fine", "zebra"]
    assert label(label=None, rule=0) == [None, "zebra"]
    assert label(label=None) == [None, None]
    for body in ({"label": "odd"}, {"label": "fine", "rule": 1}, {"label": ["fine"]}):
        assert error_of(api.put(f"{path}/label", json=body), 422)["code"] == "label_unknown"
    elsewhere = path.replace(guard, new_guard(api))
    assert error_of(api.get(elsewhere), 404)["code"] == "decision_not_found"


@in_one_mode
@pytest.mark.parametrize("path", ["decisions", "stats"])
def test_any_period_is_answered_or_refused_by_name(api, path):
    url = f"/v1/guards/{new_guard(api)}/{path}"
    first, last = "0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-12:00"
    for period in ({"since": first, "until": last}, {"until": first}, {"since": last}):
        ok(api.get(url, params=period))
    assert error_of(api.get(url, params={"since": last, "until": first}), 422)["field"] == "until"
    assert error_of(api.get(url, params={"since": "yesterday"}), 422)["field"] == "since"
