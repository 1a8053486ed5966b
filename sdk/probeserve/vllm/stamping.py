"""ASGI middleware that keeps each request's body, and writes the scores into its response."""

from collections.abc import Awaitable, Callable, MutableMapping
from contextvars import ContextVar
from typing import Any

from probeserve.vllm.exchanges import Exchange
from probeserve.vllm.replies import Scorer

Event = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Event]]
Send = Callable[[Event], Awaitable[None]]
App = Callable[[Event, Receive, Send], Awaitable[None]]

CHAT, COMPLETIONS = "/v1/chat/completions", "/v1/completions"
_DATA, _END = b"data: ", b"\n\n"

current_exchange = ContextVar[Exchange | None]("current_exchange", default=None)


class Stamping:
    def __init__(self, app: App, scorer: Scorer) -> None:
        self._app, self._scorer = app, scorer

    async def __call__(self, scope: Event, receive: Receive, send: Send) -> None:
        is_scored = scope["type"] == "http" and scope["path"].endswith((CHAT, COMPLETIONS))
        exchange = Exchange(self._scorer, scope["path"].endswith(CHAT)) if is_scored else None
        current_exchange.set(exchange)  # a connection's next request may inherit it
        if not exchange:
            return await self._app(scope, receive, send)

        async def keeping() -> Event:
            event = await receive()
            exchange.body += event.get("body", b"")
            return event

        return await self._app(scope, keeping, _Response(exchange, send))


class _Response:
    def __init__(self, exchange: Exchange, send: Send) -> None:
        self._exchange, self._send = exchange, send
        self._on_body: Send = send
        self._start: Event = {}
        self._held = b""

    async def __call__(self, event: Event) -> None:
        if event["type"] == "http.response.body":
            return await self._on_body(event)
        kind = dict(event.get("headers", ())).get(b"content-type", b"")
        if kind.startswith(b"application/json"):
            self._start, self._on_body = event, self._send_whole
            return None
        if kind.startswith(b"text/event-stream"):
            self._on_body = self._send_chunks
        return await self._send(event)

    async def _send_whole(self, event: Event) -> None:
        self._held += event.get("body", b"")
        if event.get("more_body"):
            return
        body = self._exchange.stamped(self._held)
        headers = [pair for pair in self._start["headers"] if pair[0] != b"content-length"]
        headers.append((b"content-length", str(len(body)).encode()))
        await self._send({**self._start, "headers": headers})
        await self._send({**event, "body": body})

    async def _send_chunks(self, event: Event) -> None:
        *chunks, self._held = (self._held + event.get("body", b"")).split(_END)
        body = b"".join(self._stamped_chunk(chunk) + _END for chunk in chunks)
        await self._send({**event, "body": body})

    def _stamped_chunk(self, chunk: bytes) -> bytes:
        is_object = chunk.startswith(_DATA + b"{")
        return _DATA + self._exchange.stamped(chunk.removeprefix(_DATA)) if is_object else chunk
