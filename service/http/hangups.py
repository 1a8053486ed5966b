"""Dropping the work for a caller who has gone."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from anyio import CancelScope
from starlette.requests import ClientDisconnect, Request


@contextmanager
def while_connected(request: Request) -> Iterator[None]:
    """Cancels the block when the connection ends. The request's body must have been read."""

    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        scope.cancel()

    with CancelScope() as scope:
        watcher = asyncio.create_task(watch())
        try:
            yield
        finally:
            watcher.cancel()
    if scope.cancelled_caught:
        raise ClientDisconnect
