"""Gives every request an id, a line in the log and a place in the metrics."""

import asyncio
import logging
import re
import time
import uuid
from http import HTTPMethod

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from structlog.contextvars import bound_contextvars

from probeserve.errors import ProbeserveError, Unavailable
from service.http.errors import reply
from service.http.metrics import Metrics

logger = logging.getLogger(__name__)

_USABLE_ID = re.compile(r"[A-Za-z0-9._-]{1,64}")


class Tracing:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        sent_id = Headers(scope=scope).get("x-request-id", "")
        request_id = sent_id if _USABLE_ID.fullmatch(sent_id) else uuid.uuid4().hex
        started, status = time.perf_counter(), 0

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                added = {"X-Request-Id": request_id, "X-Content-Type-Options": "nosniff"}
                MutableHeaders(scope=message).update(added)
            await send(message)

        with bound_contextvars(request_id=request_id):
            try:
                await self._app(scope, receive, send_with_id)
            except asyncio.CancelledError:
                if status:
                    raise
                stopping = Unavailable("shutting_down", "this server is stopping; try again")
                await reply(stopping)(scope, receive, send_with_id)
            except Exception:
                logger.exception("unexpected error")
                if status:  # a stream: only breaking it tells the caller that it is not whole
                    raise
                reason = f"an unexpected error, logged as {request_id}"
                await reply(ProbeserveError("internal_error", reason))(scope, receive, send_with_id)
            finally:
                self._record(scope, status, time.perf_counter() - started)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        # The route's pattern, since a path or a query is the caller's own text.
        route = getattr(scope.get("route"), "path", "other")
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
        self._metrics.requests.labels(method, route, status).inc()
        self._metrics.request_seconds.labels(route).observe(seconds)
        facts = {"method": method, "route": route, "status": status, "seconds": round(seconds, 4)}
        logger.info("request", extra=facts)
