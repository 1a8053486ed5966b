"""Callers who stall, crowd in, or send what no client would."""

import json
import socket
from contextlib import ExitStack, suppress

import httpx
import pytest

from tests.support.api import Api, error_of, make_rows, ok
from tests.support.processes import eventually

KEY = "Host: a\r\nAuthorization: Bearer full-key\r\n"
POST = f"POST /v1/score HTTP/1.1\r\n{KEY}Content-Type: application/json\r\n"


def connect(deployment, opening=""):
    connection = socket.create_connection(("127.0.0.1", deployment.port), timeout=30)
    connection.sendall(opening.encode())
    return connection


def code_of(connection):
    head, _, body = connection.recv(2000).partition(b"\r\n\r\n")
    return int(head.split()[1]), json.loads(body)["error"]["code"]


def test_a_caller_who_stalls_is_cut_off(guarded):
    rows = guarded.api.upload([{"text": "a" * 1000}] * 100)
    with ExitStack() as held:
        openings = "", "GET /healthz HTTP/1.1\r\nHo", f'{POST}Content-Length: 99\r\n\r\n{{"pro'
        stalled = [held.enter_context(connect(guarded, opening)) for opening in openings]
        asking = f"GET /v1/datasets/{rows}/rows HTTP/1.1\r\n{KEY}\r\n"
        deaf = held.enter_context(connect(guarded, asking * 200))
        assert [code_of(connection) for connection in stalled] == [(408, "request_timeout")] * 3
        assert [connection.recv(1) for connection in stalled] == [b""] * 3

        def is_cut_off():
            return deaf.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 1) != b"\x01"  # established

        # The end shows only when something is sent, since it waits behind what is unread.
        eventually(lambda: is_cut_off() or deaf.sendall(b"\r\n"), 20, [ConnectionError], pause=0.2)


@pytest.mark.parametrize(
    "opening",
    [
        "GET /" + "a" * 70_000,
        "GET /healthz HTTP/1.1\r\n" + "A: b\r\n" * 12_000 + "\r\n",
        f"{POST}Transfer-Encoding: chunked\r\n\r\n1\r\n{{\r\n0\r\nA: " + "b" * 140_000,
    ],
    ids=["the URL", "many headers", "a trailer"],
)
def test_everything_that_the_parser_buffers_is_bounded(guarded, opening):
    with connect(guarded) as connection:
        with suppress(ConnectionError):
            connection.sendall(opening.encode())
        assert code_of(connection) == (431, "headers_too_large")


def test_the_limit_is_on_each_requests_headers_and_not_their_sum(guarded):
    for _ in range(3):
        ok(guarded.api.get("/healthz", headers={"Cookie": "a" * 60_000}))


def test_connections_past_the_limit_are_told_to_come_back(guarded):
    with ExitStack() as held:
        crowd = [held.enter_context(connect(guarded)) for _ in range(101)]
        assert code_of(crowd[-1]) == (503, "too_many_connections")
    with Api(guarded.url) as api:
        eventually(lambda: api.get("/healthz").is_success, ignoring=[httpx.TransportError])


def test_large_bodies_share_a_budget_that_small_ones_do_not_need(guarded):
    def large():
        return guarded.api.post("/v1/score", json={"probes": ["none"], "texts": ["a" * 900_000]})

    def replies_while_a_body_stalls():
        with connect(guarded, f"{POST}Content-Length: 900000\r\n\r\n" + " " * 800_000):
            ok(guarded.api.get("/healthz"))
            before = large()
            small = guarded.api.post("/v1/datasets", json={"rows": make_rows(2)})
            after = large()
        # Of two bodies that arrive together, the stalled one may be the one that is refused.
        held_throughout = before.status_code == after.status_code == 429
        return held_throughout and (before, small)

    refused, small = eventually(replies_while_a_body_stalls, 30, [ConnectionError])
    assert error_of(refused, 429)["code"] == "too_many_bodies"
    ok(small, 201)
    eventually(lambda: large().status_code == 422)


def test_a_form_takes_one_file(guarded):
    files = [("file", ("a.csv", b"text\nwarm")), ("file", ("b.csv", b"text\ncold"))]
    error = error_of(guarded.api.post("/v1/datasets/upload", files=files), 422)
    assert (error["code"], "Too many files" in error["message"]) == ("invalid_form", True)
