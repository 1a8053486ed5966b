"""Both clients against a real service."""

import asyncio
import csv
import inspect
import os
import pty
import re
import subprocess
import sys
import termios
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file

import probeserve
from probeserve import (
    AsyncClient,
    AsyncProjectHandle,
    Client,
    Conflict,
    ProbeserveWarning,
    ProjectHandle,
)
from tests.support.api import make_rows, ok
from tests.support.guards import bad, fine, monitor, rule
from tests.support.processes import clean_environment
from tests.support.projects import make_pool, unlabelled
from tests.support.proxy import proxy

MEAN = [{"method": "mean"}]
CHAT = [{"role": "user", "content": "cold rude"}]


@pytest.fixture(scope="module")
def client(guarded):
    """Its service takes 10 texts a request, 100 rows a data set, and 1 MB a body."""
    with Client(guarded.url, "full-key") as opened:
        yield opened


@pytest.fixture(scope="module")
def trained(guarded):
    return guarded.api.train_probe()


class Awaited:
    """An `AsyncClient` on a real event loop, behind the calls of a `Client`."""

    def __init__(self, runner, client):
        self._runner, self._client = runner, client

    def project(self, *arguments, **options):
        return Awaited(self._runner, self._runner.run(self._client.project(*arguments, **options)))

    def guard(self, name):
        return Awaited(self._runner, self._client.guard(name))

    def __getattr__(self, name):
        async def call(*arguments, **options):
            found = getattr(self._client, name)(*arguments, **options)
            return await found if inspect.isawaitable(found) else [item async for item in found]

        return lambda *arguments, **options: self._runner.run(call(*arguments, **options))


@pytest.mark.parametrize(
    ("deployment", "kind"),
    [("embedded", "blocking"), ("distributed", "async")],
    indirect=["deployment"],
)
def test_every_route_is_reached_and_answers_as_over_plain_http(api, kind, tmp_path):
    with proxy(api) as relay, asyncio.Runner() as runner:
        client = (
            Client(relay.url) if kind == "blocking" else Awaited(runner, AsyncClient(relay.url))
        )
        walk(client, api, tmp_path)
        walk_a_project(client, api, tmp_path)
        walk_a_guard(client, api)
        client.close()
    called = {f"{seen.method} {seen.path.partition('?')[0]}" for seen in relay.seen}
    for path, operations in ok(api.get("/openapi.json"))["paths"].items():
        for method in () if "litellm" in path else operations:  # which only that proxy calls
            pattern = method.upper() + " " + re.sub(r"{.*?}", "[^/]+", path)
            assert any(re.fullmatch(pattern, one) for one in called), pattern


def walk(client, api, folder):
    assert (client.is_alive(), client.is_ready()) == (True, True)
    assert "probeserve_requests_total" in client.metrics()
    assert list(client.models()) == ok(api.get("/v1/models"))["data"]

    rows = make_rows(40)
    dataset = client.upload(rows, name="walk")
    assert client.dataset(dataset["id"]) == dataset == next(iter(client.datasets()))
    texts = [row["text"] for row in rows[:2]]
    (folder / "new.csv").write_text(f"words,other\n{texts[0]},1\n{texts[1]},2\n")
    fresh = client.upload(folder / "new.csv", text_column="words", labelled=False)["id"]
    assert [row["text"] for row in client.rows(fresh)] == texts

    job = client.train(dataset["id"], specs=MEAN, layers=range(2, 4), alias="walk")
    assert job == api.job(job["id"]) == next(iter(client.jobs(status="succeeded", kind="train")))
    best = job["result"]["best_probe"]
    assert client.probe("walk") == ok(api.get(f"/v1/probes/{best}"))
    results = client.score(["walk"], texts, explain=True)
    assert results == ok(api.try_score("walk", texts, explain=True))["results"]
    assert client.predict("walk", texts, top_k=1)[1][0]["label"] == "apple"

    scored = client.score_datasets(["walk"], [fresh])["id"]
    assert list(client.results(scored)) == api.all_of(f"/v1/jobs/{scored}/results")
    with client.save_results(scored, folder / "rows.csv", "csv").open() as file:
        assert [row["walk:label"] for row in csv.DictReader(file)] == ["zebra", "apple"]

    assert client.table(job["id"]) == api.get(f"/v1/jobs/{job['id']}/table").text
    assert client.embed(texts).shape == (2, 32)

    moved = client.calibrate("walk", threshold=0.5, positive_label="zebra")["result"]["probe"]
    whole = {"overflow": "window", "per_message": True, "on_error": "report"}
    chat, blank = client.score([moved], [CHAT * 30, ""], **whole)
    assert (len(chat["predictions"][moved]["messages"]), "error" in blank) == (30, True)

    assert [found["flagged"] for found in client.moderate([moved], texts)] == [True, False]
    assert client.usage()["num_tokens"] > chat["num_tokens"]

    with pytest.warns(ProbeserveWarning):
        compared = client.compare(moved, "walk", [dataset["id"]], max_fpr=0.1)
    assert (compared, compared["result"]["passed"]) == (api.job(compared["id"]), True)
    assert list(client.results(compared["id"], changed="lost", sort="score")) == []

    copy = client.import_probe(client.export("walk", folder / "walk.safetensors"))["id"]
    assert next(iter(client.probes()))["imported_from"] == best
    assert client.similarity("walk", copy, k=1)["cosine"] == pytest.approx(1)
    (direction,) = client.directions("walk", k=1, label="apple")["directions"]
    saved = client.save_directions("walk", folder / "d", "safetensors", label="apple")
    assert load_file(saved)["vectors"].tolist() == [direction["vector"]]

    assert client.set_alias("walk", copy, expected_probe=best) == client.alias("walk")
    assert client.alias("walk") in client.aliases()
    with pytest.raises(Conflict, match="was expected to point at"):
        client.roll_back("walk", expected_probe=best)
    assert client.roll_back("walk", expected_probe=copy)["probe"] == best
    assert [event["probe"] for event in client.alias_events("walk")][:3] == [best, copy, best]
    client.set_alias("walk", moved)
    with pytest.warns(ProbeserveWarning, match="no threshold"):
        client.set_alias("walk", best)
    slow = client.submit_training(dataset["id"], recipe="fixed", num_seeds=100)
    assert client.cancel(slow["id"])["status"] == "cancelled"
    assert client.revise(fresh, relabel={np.int64(1): 7})["labels"]["counts"] == {"7": 1}
    deleted = {"aliases": "walk", "probes": copy, "jobs": scored, "datasets": fresh}
    client.delete_alias("walk", expected_probe=best)
    client.delete_probe(copy)
    client.delete_job(scored)
    client.delete_dataset(fresh)
    assert {api.get(f"/v1/{kind}/{name}").status_code for kind, name in deleted.items()} == {404}


def walk_a_project(client, api, folder):
    pool = make_pool(60)
    request = {"labels": ["apple", "zebra"], "positive_label": "zebra", "random_share": 0.5}
    log = client.upload(unlabelled(pool))["id"]
    project = client.project("walk", datasets=log, examples=iter(make_pool(8, seed=9)), **request)
    first, second, *rest = (one["row"] for one in project.next(32))  # which waits for the reading
    assert project.label(first, "zebra")["num_labelled"] == 1
    assert project.skip(second)["num_skipped"] == 1
    assert [project.undo(), project.undo()] == [second, first]
    counts = project.label_rows({row: pool[row]["label"] for row in rest})
    assert (counts["num_labelled"], counts["num_skipped"], counts["num_given"]) == (30, 0, 8)

    state = project.state(wait=60)
    path = f"/v1/projects/{state['id']}"
    assert state == ok(api.get(path)) == client.project("walk").wait()
    assert state == next(iter(client.projects()))
    assert list(project.rows()) == api.all_of(f"{path}/rows")
    with project.save_rows(folder / "labels.csv", "csv", status="labelled").open() as file:
        assert len(list(csv.DictReader(file))) == 38
    job = project.train(specs=MEAN)
    assert client.dataset(job["request"]["dataset"])["num_rows"] == 38
    project.delete()
    assert api.get(path).status_code == 404


def walk_a_guard(client, api):
    guard, path = client.guard("walk"), "/v1/guards/walk"
    made = guard.set([rule(monitor(api))], log={"texts": "all"}, expected_version=0)
    assert made == guard.get() == ok(api.get(path))
    assert made in list(client.guards())
    assert guard.check(fine())["action"] == "allow"
    blocked = guard.check(bad(), metadata={"user": 7})["id"]
    assert guard.label(blocked, "fine")["rules"][0]["given_label"] == "fine"
    assert list(guard.decisions(flagged=True)) == [guard.decision(blocked)]
    assert list(guard.decisions()) == api.all_of(f"{path}/decisions")
    assert guard.delete_decisions({"user": 7})["num_deleted"] == guard.stats()["num_blocked"] == 1
    guard.delete()
    assert api.get(path).status_code == 404


@pytest.mark.parametrize("twins", [(Client, AsyncClient), (ProjectHandle, AsyncProjectHandle)])
def test_the_twins_have_the_same_calls(twins):
    def calls(kind):
        names = [name for name in dir(kind) if not name.startswith("_")]
        found = {name: getattr(kind, name) for name in names}
        return {name: inspect.signature(call) for name, call in found.items() if callable(call)}

    assert calls(twins[0]) == calls(twins[1])
    assert inspect.signature(Client) == inspect.signature(AsyncClient)


def test_a_list_is_paged_to_its_end(embedded):
    texts = [f"text {at}" for at in range(2001)]
    with Client(embedded.url) as client:
        assert [row["text"] for row in client.rows(client.upload(texts)["id"])] == texts


def test_a_long_mixed_list_goes_in_batches_and_keeps_its_order(client, guarded, trained):
    contents = [row["text"] for row in make_rows(25)]
    contents[7:9] = CHAT, CHAT
    found = [r["predictions"][trained] for r in client.score([trained], iter(contents))]
    for content, prediction in zip(contents, found, strict=True):
        sent = {"texts": None, "conversations": [CHAT]} if content == CHAT else {"texts": [content]}
        (alone,) = guarded.api.predict(trained, **sent)
        assert prediction["probabilities"] == pytest.approx(alone["probabilities"], abs=1e-4)
    assert client.score([trained], []) == []


def test_an_error_counts_within_the_callers_whole_list(client, trained):
    with pytest.raises(probeserve.InvalidInput, match=r"^texts\[23\]: ") as raised:
        client.score([trained], ["warm"] * 23 + ["\x04", "kind"])
    assert (raised.value.code, raised.value.field) == ("text_empty", "texts[23]")


@pytest.mark.parametrize("texts", ["warm", CHAT, CHAT[0], [None], pd.DataFrame({"text": ["a"]})])
def test_what_is_not_a_list_of_texts_is_not_scored_in_pieces(client, trained, texts):
    with pytest.raises(probeserve.InvalidInput, match="conversation"):
        client.score([trained], texts)


def test_errors_are_of_a_kind_and_carry_the_code_and_the_field(client, guarded):
    stranger, scorer = Client(guarded.url, ""), Client(guarded.url, "score-key")
    for call, kind, code, field in [
        (lambda: client.probe("no/such?name"), probeserve.NotFound, "not_found", None),
        (lambda: client.train("ds_none"), probeserve.NotFound, "dataset_not_found", "dataset"),
        (lambda: client.train("d", layer=1), probeserve.InvalidInput, "field_unknown", "layer"),
        (lambda: client.upload(["a" * 2**21]), probeserve.TooLarge, "body_too_large", None),
        (lambda: stranger.probe("p"), probeserve.Unauthorized, "key_missing", None),
        (lambda: scorer.probe("p"), probeserve.Forbidden, "key_only_scores", None),
    ]:
        with pytest.raises(kind) as raised:
            call()
        assert (raised.value.code, raised.value.field) == (code, field)


def test_a_job_that_fails_is_cancelled_or_takes_too_long_raises(client, guarded):
    dataset = client.upload([*make_rows(20), {"text": "\x04", "label": "zebra"}])["id"]
    with pytest.raises(probeserve.JobFailed) as raised:
        client.train(dataset, specs=MEAN)
    error = raised.value
    assert (error.code, error.field) == ("text_empty", "rows[20].text")
    assert error.job == client.job(error.job["id"])

    slow = guarded.api.start_slow_job(num_seeds=20)
    with pytest.raises(TimeoutError, match=slow):
        client.wait(slow, timeout=0.1)
    client.cancel(slow)
    with pytest.raises(probeserve.JobFailed, match="was cancelled"):
        client.wait(slow)


def test_a_dataframe_keeps_its_texts_its_gaps_and_every_digit(client):
    frame = pd.DataFrame(
        {
            "words": ["NA", 'a "b",\nc', CHAT],
            "rating": np.array([0.1 + 0.2, 1, 2]),
            "group": [np.nan, "g", pd.NA],
            "when": pd.to_datetime(["2026-01-01", None, "2026-01-02"]),
        }
    )
    rows = client.rows(client.upload(frame, text_column="words", label_column="rating")["id"])
    assert [(r["text"] or r["messages"], r["label"], r["group"]) for r in rows] == [
        ("NA", "0.30000000000000004", None),
        ('a "b",\nc', "1", "g"),
        (CHAT, "2", None),
    ]


def test_label_columns_may_be_a_list_whose_names_hold_commas(client):
    frame = pd.DataFrame({"text": ["a", "b"], "rude, very": [1, 0], "warm": [0, 1]})
    shown = client.preview(frame, label_columns=["rude, very", 2])
    assert shown["labels"]["counts"] == {"rude, very": 1, "warm": 1}


def test_numpy_values_are_sent_and_the_services_warnings_are_raised_at_the_callers_line(client):
    rows = [{"text": np.str_("same"), "label": label} for label in np.arange(2)]
    with pytest.warns(ProbeserveWarning) as caught:
        assert client.upload(rows)["labels"]["counts"] == {"0": 1, "1": 1}
    assert [(w.message.code, w.filename) for w in caught] == [("conflicting_labels", __file__)]
    with pytest.warns(ProbeserveWarning, match="tiny_test_set"):
        client.train(client.upload(make_rows())["id"], specs=MEAN)


def test_the_blocking_client_reads_the_environment_and_runs_inside_a_loop(guarded, monkeypatch):
    monkeypatch.setenv("PROBESERVE_URL", guarded.url.removeprefix("http://") + "/")
    monkeypatch.setenv("PROBESERVE_API_KEY", "full-key\n")

    async def cell():
        return list(Client().models())

    assert asyncio.run(cell()) == ok(guarded.api.get("/v1/models"))["data"]


def test_waiting_draws_a_bar_on_a_terminal(guarded):
    job_id, (reader, terminal) = guarded.api.start_slow_job(num_seeds=20), pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    command = [sys.executable, "-c", f"import probeserve; probeserve.Client().wait({job_id!r})"]
    environment, shown = clean_environment(url=guarded.url, api_key="full-key"), b""
    with subprocess.Popen(command, env=environment, stderr=terminal), suppress(OSError):
        os.close(terminal)
        while b"0/1" not in shown:
            shown += os.read(reader, 1000)
        guarded.api.post(f"/v1/jobs/{job_id}/cancel")
    os.close(reader)
    assert re.search(rb"fitting: +0%", shown)
