"""Keys, origins and limits."""

import socket

import pytest

from tests.support.api import Api, error_of, make_rows, ok


def test_every_route_but_the_public_ones_needs_a_key(guarded):
    with Api(guarded.url) as stranger, Api(guarded.url, "full-ke") as guesser:
        paths = ok(stranger.get("/openapi.json"))["paths"]
        for path in paths.keys() - {"/healthz", "/readyz"}:
            for method in paths[path]:
                assert error_of(stranger.request(method, path), 401)["code"] == "key_missing"
                assert error_of(guesser.request(method, path), 401)["code"] == "key_unknown"
        for path in ("/healthz", "/readyz", "/", "/docs", "/static/views/job.js"):
            assert stranger.get(path).status_code == 200


def test_a_score_key_only_scores(guarded):
    probe = guarded.api.train_probe()
    with Api(guarded.url, "score-key") as scorer:
        assert scorer.predict(probe, ["warm"])
        assert ok(scorer.post(f"/v1/probes/{probe}/predict", json={"inputs": "warm"}))
        for refused in (
            scorer.get(f"/v1/probes/{probe}/export"),
            scorer.delete(f"/v1/probes/{probe}"),
            scorer.post("/v1/jobs/score"),
        ):
            assert error_of(refused, 403)["code"] == "key_only_scores"


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"Host": "rebound.example"}, "host_refused"),
        ({"Host": "127.0.0.1.example"}, "host_refused"),
        ({"Origin": "https://other.example"}, "origin_refused"),
        ({"Origin": "http://127.0.0.1:1"}, "origin_refused"),
        ({"Origin": "null"}, "origin_refused"),
    ],
)
def test_with_no_key_other_names_and_origins_are_refused(embedded, headers, code):
    assert error_of(embedded.api.get("/v1/probes", headers=headers), 403)["code"] == code
    ok(embedded.api.get("/v1/probes", headers={"Origin": embedded.url}))


def test_it_will_not_listen_widely_without_a_key_or_an_opt_out(embedded):
    """The data folder is locked, so a server that passes this check still never listens."""
    command = ("serve", "--host", "0.0.0.0")
    assert "PROBESERVE_API_KEYS" in embedded.run(*command).stderr
    assert "another server" in embedded.run(*command, api_keys="k").stderr
    assert "another server" in embedded.run(*command, allow_no_key=True).stderr


@pytest.mark.parametrize(("key", "status"), [("full-key", b"413"), ("wrong", b"401")])
def test_a_huge_body_is_refused_before_any_of_it_is_sent(guarded, key, status):
    head = f"POST /v1/score HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {key}\r\n"
    with socket.create_connection(("127.0.0.1", guarded.port), timeout=30) as connection:
        connection.sendall(f"{head}Content-Length: {10**10}\r\n\r\n".encode())
        assert connection.recv(100).split()[1] == status


def test_a_huge_body_of_unstated_length_is_refused(guarded):
    def send(path, content_type, opening):
        body = iter([opening, *[b"a" * 2**18] * 12])
        return guarded.api.post(path, content=body, headers={"content-type": content_type})

    error = error_of(send("/v1/datasets", "application/json", b'{"name": "'), 413)
    assert "PROBESERVE_MAX_BODY_MB" in error["message"]
    part = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.csv"\r\n\r\n'
    error = error_of(send("/v1/datasets/upload", "multipart/form-data; boundary=b", part), 413)
    assert "PROBESERVE_MAX_UPLOAD_MB" in error["message"]


def test_each_limit_is_reached_and_then_named(guarded):
    api = guarded.api
    probe, before = api.train_probe(make_rows(100)), api.all_of("/v1/datasets")
    assert len(api.predict(probe, ["a" * 1000] * 10)) == 10
    refusals = {
        "too_many_rows": (api.post("/v1/datasets", json={"rows": make_rows(101)}), 100),
        "too_many_texts": (api.try_score(probe, ["a"] * 11), 10),
        "text_too_large": (api.try_score(probe, ["a" * 1001]), 1000),
    }
    assert api.all_of("/v1/datasets") == before
    refusals["too_many_fits"] = api.submit(layers=[0, 1, 2], num_seeds=7), 20
    refusals["rank_too_large"] = api.submit(specs=[{"method": "quadratic", "rank": 65}]), 64
    both = api.submit(make_rows(100), test_dataset=api.upload(make_rows(51)))
    assert "PROBESERVE_MAX_TRAINING_ROWS" in error_of(both, 422)["message"]
    for code, (reply, limit) in refusals.items():
        error = error_of(reply, 422)
        assert (error["code"], f" {limit}" in error["message"]) == (code, True)
