"""One call to the service, tried again while that is safe and may help."""

import asyncio
import os
import random
import time
from contextlib import aclosing, closing, suppress
from email.utils import parsedate_to_datetime
from itertools import count
from typing import IO, Any

import httpx

from probeserve.client.errors import Unreachable, error_of
from probeserve.errors import InvalidInput, ProbeserveError

DEFAULT_URL = "http://127.0.0.1:8000"

_PASSING = {429, 502, 503, 504}
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout)
_DROPPED = (httpx.NetworkError, httpx.RemoteProtocolError)
_MAX_PAUSE_SECONDS = 10
_jitter = random.SystemRandom()  # the global generator is the caller's, who may have seeded it


class Connection:
    def __init__(
        self, url: str | None, key: str | None, timeout: float | None, retry_seconds: float
    ) -> None:
        url = url or os.environ.get("PROBESERVE_URL") or DEFAULT_URL
        key = (os.environ.get("PROBESERVE_API_KEY", "") if key is None else key).strip()
        if not key.isprintable():  # httpx would refuse it too, and quote it
            raise InvalidInput("key_invalid", "the key has a line end or an unseen character in it")
        self._url = (url if "://" in url else f"http://{url}").rstrip("/")
        self._retry_seconds = retry_seconds
        self._has_answered = False
        headers = {b"Authorization": f"Bearer {key}".encode()} if key else {}
        self._http = self._open(headers=headers, timeout=httpx.Timeout(timeout, connect=5))

    async def call(
        self,
        method: str,
        path: str,
        *,
        repeatable: bool = True,
        into: IO[bytes] | None = None,
        retry_seconds: float = float("inf"),
        **options: Any,
    ) -> httpx.Response:
        """A call that is not `repeatable` is tried again only if it surely had no effect."""
        deadline, may_be_done = None, False
        for attempt in count():
            pause = _jitter.uniform(0.5, 1) * min(0.25 * 2 ** min(attempt, 9), _MAX_PAUSE_SECONDS)
            error: ProbeserveError
            try:
                request = self._http.build_request(method, self._url + path, **options)
                reply = await self._exchange(request, into)
            except (httpx.RequestError, httpx.InvalidURL) as cause:
                error = Unreachable("no_answer", f"no service answers at {self._url}: {cause!r}")
                had_no_effect = isinstance(cause, _NEVER_SENT)
                # At an address that has never answered, a mistake is likelier than a restart.
                may_pass = self._has_answered if had_no_effect else isinstance(cause, _DROPPED)
            else:
                self._has_answered = True
                was_deleted = method == "DELETE" and may_be_done and reply.status_code == 404
                if (reply.is_success or was_deleted) and "x-request-id" in reply.headers:
                    return reply
                error = error_of(reply, self._url)
                pause = max(pause, _asked_pause(reply))
                had_no_effect = reply.status_code == 429
                may_pass = reply.status_code in _PASSING
            may_be_done |= not had_no_effect
            deadline = deadline or time.monotonic() + min(self._retry_seconds, retry_seconds)
            is_safe = repeatable or not may_be_done
            if not (may_pass and is_safe and time.monotonic() + pause < deadline):
                break
            await self._sleep(pause)
        raise error

    async def answers(self, path: str) -> bool:
        """One try, with no error."""
        with suppress(httpx.RequestError):
            reply = await self._exchange(self._http.build_request("GET", self._url + path), None)
            return reply.is_success and "x-request-id" in reply.headers
        return False

    async def close(self) -> None:
        await self._http.aclose()

    def _open(self, **options: Any) -> Any:
        return httpx.AsyncClient(**options)

    async def _sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def _exchange(self, request: httpx.Request, into: IO[bytes] | None) -> httpx.Response:
        async with aclosing(await self._http.send(request, stream=True)) as reply:
            if into and reply.is_success:
                _empty(into)
                async for piece in reply.aiter_bytes():
                    into.write(piece)
            else:
                await reply.aread()
        return reply


class BlockingConnection(Connection):
    """Its coroutines block where the others suspend, so they run without an event loop."""

    async def close(self) -> None:
        self._http.close()

    def _open(self, **options: Any) -> Any:
        return httpx.Client(**options)

    async def _sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def _exchange(self, request: httpx.Request, into: IO[bytes] | None) -> httpx.Response:
        with closing(self._http.send(request, stream=True)) as reply:
            if into and reply.is_success:
                _empty(into)
                into.writelines(reply.iter_bytes())
            else:
                reply.read()
        return reply


def _empty(file: IO[bytes]) -> None:
    """An earlier try may have broken off midway."""
    file.seek(0)
    file.truncate()


def _asked_pause(reply: httpx.Response) -> float:
    """`Retry-After` holds seconds or a date."""
    asked = reply.headers.get("retry-after", "0")
    with suppress(ValueError):
        return float(asked)
    with suppress(ValueError):
        return parsedate_to_datetime(asked).timestamp() - time.time()
    return 0
