"""What one connection may cost before the application sees a request, and while it is silent."""

import asyncio
import time
from http import HTTPStatus
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from probeserve.errors import ProbeserveError, Unavailable
from schemas.settings import Settings
from service.http.errors import reply

_PROGRESS_BYTES = 1024  # less than this is a drip, and does not hold the timeout off


class BoundedConnection(HttpToolsProtocol):
    """uvicorn bounds neither a request's headers, nor the wait for a caller's next bytes."""

    def __init__(self, settings: Settings, **options: Any) -> None:
        super().__init__(**options)
        self._settings = settings
        self._num_buffered = self._num_body_bytes = self._num_unsent = 0
        self._last_progress = time.monotonic()
        self._timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._check_progress()
        if len(self.connections) > (limit := self._settings.max_connections):
            reason = f"{limit} connections are open (PROBESERVE_MAX_CONNECTIONS)"
            self._refuse(Unavailable.status, "too_many_connections", reason)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        if self._timer:
            self._timer.cancel()

    def data_received(self, data: bytes) -> None:
        """The parser buffers headers and trailers, so it never gets more than they may take."""
        limit = self._settings.max_header_kb << 10
        while data and not self.transport.is_closing():
            if not (room := limit - self._num_buffered):
                reason = f"the URL and headers may take {limit >> 10} kB (PROBESERVE_MAX_HEADER_KB)"
                status = HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE
                self._refuse(status, "headers_too_large", reason)
                return
            piece, data = data[:room], data[room:]
            self._num_buffered += len(piece)
            super().data_received(piece)

    def on_headers_complete(self) -> None:
        self._num_buffered, self._last_progress = 0, time.monotonic()
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._num_buffered = 0
        self._num_body_bytes += len(body)
        if self._num_body_bytes >= _PROGRESS_BYTES:
            self._num_body_bytes, self._last_progress = 0, time.monotonic()
        super().on_body(body)

    def _check_progress(self) -> None:
        seconds, now = self._settings.idle_seconds, time.monotonic()
        self._timer = self.loop.call_later(seconds / 4, self._check_progress)
        before = self._num_unsent
        self._num_unsent = self.transport.get_write_buffer_size()
        if self._num_unsent != before or not (self._num_unsent or self._awaits_bytes()):
            self._last_progress = now
        elif now - self._last_progress >= seconds:
            reason = f"the request stood still for {seconds:g} seconds (PROBESERVE_IDLE_SECONDS)"
            self._refuse(HTTPStatus.REQUEST_TIMEOUT, "request_timeout", reason)
            if self._num_unsent:
                self.transport.abort()  # closing would wait for a caller who does not read

    def _awaits_bytes(self) -> bool:
        if self.cycle is None or self.cycle.response_complete:
            return True
        is_held_up_by_us = self.flow.read_paused or self.cycle.waiting_for_100_continue
        return self.cycle.more_body and not is_held_up_by_us

    def _refuse(self, status: int, code: str, reason: str) -> None:
        has_started = self.cycle and self.cycle.response_started
        is_answering = has_started and not self.cycle.response_complete
        if not (is_answering or self.transport.is_closing()):
            answer = reply(ProbeserveError(code, reason), status)
            lines = [f"HTTP/1.1 {status:d} {HTTPStatus(status).phrase}", "connection: close"]
            lines += [f"{name}: {value}" for name, value in answer.headers.items()]
            self.transport.write("\r\n".join([*lines, "", ""]).encode() + answer.body)
        self.transport.close()
