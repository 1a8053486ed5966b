"""Metrics and logs."""

import json

import pytest

from tests.support.api import Api, make_rows
from tests.support.processes import eventually


def test_metrics_count_what_happened(api):
    def read():
        return [
            api.metric("jobs", kind="train", status="succeeded"),
            api.metric("requests_total", route="/v1/score", status="200"),
            api.metric("batch_tokens_sum"),
            api.metric("queue_seconds_count"),
            api.metric("model_seconds_count"),
        ]

    before, odd = read(), 'a "b"\\c\nd'
    rows = [row | {"label": odd} if row["label"] == "zebra" else row for row in make_rows()]
    probe = api.train_probe(rows, layers=[0])
    api.predict(probe, [" warm kind", " lovely kind", " cold rude"])
    assert [now - then for now, then in zip(read(), before, strict=True)] == [1, 1, 6, 3, 1]
    assert api.metric("predictions_total", probe=probe, label=odd) == 2
    assert api.metric("workers", queue="score") >= 1


@pytest.mark.parametrize("deployment", ["guarded", "distributed"], indirect=True)
def test_logs_are_json_with_request_ids_and_without_texts_or_keys(deployment):
    api, secret = deployment.api, "hush"
    probe = api.train_probe([row | {"text": f"{secret} {row['text']}"} for row in make_rows()])
    api.finished(api.start_bulk([probe], [{"text": secret}]))
    api.try_score(probe, [secret, "\x04"])
    api.get(f"/v1/{secret}", params={"after": secret})
    with Api(deployment.url, secret) as other:
        other.get("/v1/probes")
    body = {"probes": [probe], "texts": [secret]}
    reply = api.post("/v1/score", json=body, headers={"X-Request-Id": "mine-1"})
    assert reply.headers["x-request-id"] == "mine-1"

    eventually(lambda: "mine-1" in deployment.server.log)
    logs = "".join(process.log for process in (deployment.server, *deployment.workers.values()))
    assert secret not in logs
    assert "full-key" not in logs
    (line,) = (e for e in map(json.loads, logs.splitlines()) if e.get("request_id") == "mine-1")
    assert (line["route"], line["status"]) == ("/v1/score", 200)
