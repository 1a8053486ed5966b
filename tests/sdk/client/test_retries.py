"""Lost replies, busy services and wrong addresses, through a proxy in front of a real service."""

import asyncio
import random
import time
from email.utils import formatdate

import pytest

import probeserve
from probeserve import AsyncClient, Client
from tests.support.api import make_rows, ok
from tests.support.processes import free_port
from tests.support.proxy import proxy

MEAN = [{"method": "mean"}]


@pytest.mark.parametrize("twin", ["blocking", "async"])
def test_lost_replies_start_one_job(embedded, relay, client, twin):
    dataset, before = embedded.api.upload(make_rows()), len(embedded.api.all_of("/v1/jobs"))
    relay.faults += ["lose", (502, {}), "cut", None, (503, {})]

    async def train():
        async with AsyncClient(relay.url) as other:
            return await other.train(dataset, specs=MEAN)

    job = client.train(dataset, specs=MEAN) if twin == "blocking" else asyncio.run(train())
    assert (job["status"], len(embedded.api.all_of("/v1/jobs"))) == ("succeeded", before + 1)
    (key,) = {seen.headers["idempotency-key"] for seen in relay.seen[:4]}
    assert client.submit_training(dataset, specs=MEAN, idempotency_key=key)["id"] == job["id"]
    assert client.train(dataset, specs=MEAN)["id"] != job["id"]


@pytest.mark.parametrize("as_date", [False, True])
def test_no_try_comes_before_retry_after(relay, client, as_date):
    asked = formatdate(time.time() + 2.2, usegmt=True) if as_date else 1
    relay.faults.append((429, {"Retry-After": asked}))
    assert list(client.models())
    assert relay.seen[1].at - relay.seen[0].at >= 1


def test_it_gives_up_when_asked_to_wait_longer_than_it_may(relay, client):
    relay.faults.append((503, {"Retry-After": 3600}))
    with pytest.raises(probeserve.Unavailable):
        client.probe("any")
    assert len(relay.seen) == 1


def test_it_gives_up_in_the_end(relay):
    relay.faults += [(502, {})] * 50
    with pytest.raises(probeserve.Unreachable, match="502"):
        Client(relay.url, retry_seconds=1).probe("any")
    assert 1 < len(relay.seen) < 6


def test_a_refusal_is_not_tried_again(relay, client):
    with pytest.raises(probeserve.NotFound):
        client.delete_dataset("ds_none")
    assert len(relay.seen) == 1


def test_a_rollback_or_a_conditional_move_is_repeated_only_if_it_surely_did_nothing(
    embedded, relay, client
):
    first, second, _ = (embedded.api.train_probe(alias="retried") for _ in range(3))
    relay.faults += [(429, {}), "lose"]
    with pytest.raises(probeserve.Unreachable):
        client.roll_back("retried")
    alias = ok(embedded.api.get("/v1/aliases/retried"))
    assert (alias["probe"], alias["history"]) == (second, [first])
    relay.faults.append("lose")
    with pytest.raises(probeserve.Unreachable):  # and not a false `alias_moved`
        client.set_alias("retried", first, expected_probe=second)


def test_a_file_is_sent_whole_again_and_a_lost_deletion_is_no_error(relay, client, tmp_path):
    (tmp_path / "rows.csv").write_text("text,label\nwarm,a\ncold,b\n")
    relay.faults += [(503, {}), None, "lose"]
    dataset = client.upload(tmp_path / "rows.csv")
    assert dataset["num_rows"] == 2
    client.delete_dataset(dataset["id"])
    assert len(relay.seen) == 4


def test_a_download_that_breaks_off_starts_again_or_leaves_the_old_file(embedded, relay, tmp_path):
    probe, path = embedded.api.train_probe(), tmp_path / "probe"
    path.write_text("old")
    relay.faults += ["cut", "cut"]
    with pytest.raises(probeserve.Unreachable):
        Client(relay.url, retry_seconds=0).export(probe, path)
    assert path.read_text() == "old"
    assert probeserve.load_probe(Client(relay.url).export(probe, path)).card["id"] == probe


def test_a_proxys_own_size_limit_halves_the_batch(embedded, relay, client):
    probe = embedded.api.train_probe()
    relay.faults.append((413, {}))
    assert (len(client.score([probe], ["warm"] * 6)), len(relay.seen)) == (6, 3)


def test_a_wrong_address_fails_at_once_and_a_restart_is_waited_for(embedded, monkeypatch):
    pauses = []
    with proxy(embedded.api) as relay:
        known = Client(relay.url, retry_seconds=0.3)
        known.metrics()
    monkeypatch.setattr(known._twin._connection, "_sleep", recording(pauses))
    unknown = Client(f"127.0.0.1:{free_port()}")
    monkeypatch.setattr(unknown._twin._connection, "_sleep", recording(pauses))
    for client, waits in ((unknown, False), (known, True)):
        with pytest.raises(probeserve.Unreachable, match="no service answers"):
            client.metrics()
        assert (bool(pauses), client.is_alive()) == (waits, False)


def recording(pauses):
    async def sleep(seconds):
        pauses.append(seconds)

    return sleep


def test_another_kind_of_server_is_named(relay, client):
    relay.faults.append((200, {}))
    with pytest.raises(probeserve.Unreachable, match="not as a probeserve service"):
        client.probe("any")


def test_a_callers_seeded_random_numbers_are_left_alone(relay, client):
    relay.faults.append((503, {}))
    before = random.getstate()
    assert client.metrics()
    assert random.getstate() == before
