"""A guard's handle. `test_routes.py` walks its routes."""

import inspect
from datetime import UTC, datetime, timedelta, timezone

import pytest
from openai.types.chat import ChatCompletionMessage

import probeserve
from probeserve import AsyncGuardHandle, Client, GuardHandle, ProbeserveWarning
from tests.support.guards import bad, chat, fine, monitor, new_guard, rule
from tests.support.processes import free_port


def test_the_twins_have_the_same_calls():
    def calls(kind):
        found = inspect.getmembers(kind, inspect.isfunction)
        return {name: list(inspect.signature(f).parameters) for name, f in found if name[0] != "_"}

    assert calls(GuardHandle) == calls(AsyncGuardHandle)


def test_a_score_key_checks_and_cannot_read(guarded):
    with Client(guarded.url, "score-key") as client:
        guard = client.guard(
            new_guard(guarded.api, rule(guarded.api.train_probe(positive_label="apple")))
        )
        assert "error" not in guard.check(fine())
        with pytest.raises(probeserve.Forbidden):
            guard.get()


def test_a_client_librarys_objects_and_any_character_can_be_sent(embedded, client):
    guard = client.guard(new_guard(embedded.api))
    said = ChatCompletionMessage(role="assistant", content=bad())
    reply = guard.check(iter([*chat(fine()), said]), metadata={"user": None})
    assert (reply["action"], reply["rules"][0]["status"]) == ("block", "flagged")
    assert guard.check(chat(f"{bad()} \0 \ud83d"))["id"]
    with pytest.raises(probeserve.InvalidInput, match="list of messages"):
        guard.check(said)


def test_before_any_reply_the_handle_says_what_to_do_when_the_service_is_down():
    client = Client(f"127.0.0.1:{free_port()}")
    reply = client.guard("g").check(fine())
    assert (reply["action"], reply["error"]["code"]) == ("block", "no_answer")
    with pytest.warns(ProbeserveWarning, match="allowed_on_error"):
        reply = client.guard("g", on_error="allow").check(fine())
    assert (reply["action"], reply["error"]["code"]) == ("allow", "no_answer")
    with pytest.raises(probeserve.InvalidInput, match="on_error"):
        client.guard("g", on_error="pass")


@pytest.mark.filterwarnings("ignore:allowed_on_error")
@pytest.mark.parametrize("learn", [GuardHandle.get, lambda guard: guard.check(fine())])
def test_the_client_remembers_what_each_guard_says_and_tries_little(embedded, relay, client, learn):
    api = embedded.api
    shadow, strict = new_guard(api, rule(monitor(api), "log")), new_guard(api)
    for name in (shadow, strict):
        learn(client.guard(name))
    relay.faults += [(503, {})] * 50
    assert client.guard(shadow).check(fine())["action"] == "allow"
    assert client.guard(strict, on_error="allow").check(fine())["action"] == "block"
    assert len(relay.seen) <= 2 + 2 * 2


def test_one_dropped_connection_is_no_outage(embedded, relay, client):
    relay.faults.append("lose")
    assert "error" not in client.guard(new_guard(embedded.api)).check(fine())


def test_an_allow_by_the_services_on_error_gives_a_warning(embedded, client):
    guard = client.guard(new_guard(embedded.api, on_error="allow"))
    with pytest.warns(ProbeserveWarning, match="allowed_on_error"):
        reply = guard.check([{"role": "narrator", "content": bad()}])
    assert (reply["action"], reply["rules"][0]["status"]) == ("allow", "failed")


def test_an_update_keeps_what_it_does_not_name_and_loses_no_other_change(
    embedded, client, monkeypatch
):
    settings = {"on_error": "allow", "log": {"days": 2, "texts": "all"}, "timeout_seconds": 9}
    guard = client.guard(new_guard(embedded.api, **settings))
    before, after = guard.get(), guard.update(log={"days": 3}, timeout_seconds=None)
    changes = {"log": before["log"] | {"days": 3}, "timeout_seconds": None, "version": 2}
    assert after == before | changes | {"updated_at": after["updated_at"]}

    async def as_before():
        return before

    monkeypatch.setattr(guard._twin, "get", as_before)
    with pytest.raises(probeserve.Conflict):
        guard.update(skip_media=True)


def test_filters_take_pythons_values_and_none_never_widens_a_deletion(embedded, client):
    guard = client.guard(new_guard(embedded.api))
    first = guard.check(fine(), metadata={"paid": True, "user": 1})["id"]
    guard.check(fine(), metadata={"paid": False, "user": 1})
    since = (datetime.now(UTC) - timedelta(minutes=5)).astimezone(timezone(timedelta(hours=9)))
    found = guard.decisions(since=since, metadata={"paid": True, "user": 1}, flagged=False)
    assert [one["id"] for one in found] == [first]
    assert list(guard.decisions(until=since)) == []
    with pytest.raises(probeserve.InvalidInput, match="'paid' is None"):
        guard.delete_decisions({"paid": None, "user": 1})
