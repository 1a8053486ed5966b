"""What all of a client's calls share: its connection, and ways to send and to receive."""

import os
import shutil
import tempfile
from collections.abc import AsyncIterator, Mapping
from pathlib import Path
from typing import Any, Self

from probeserve import types
from probeserve.client.bodies import encode, given
from probeserve.client.connection import Connection

File = str | os.PathLike[str]


class BaseClient:
    _connect = Connection

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float | None = 600,
        retry_seconds: float = 60,
        progress: bool = True,
    ) -> None:
        self._connection = self._connect(url, key, timeout, retry_seconds)
        self._shows_progress = progress
        self._usage = types.Usage(num_tokens=0, num_cached_tokens=0)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._connection.close()

    async def get(self, /, path: str, **params: object) -> Any:
        """Any route's JSON as it comes, such as one page of a list."""
        return (await self._connection.call("GET", path, params=given(params))).json()

    async def _send(
        self,
        method: str,
        path: str,
        body: object,
        headers: Mapping[str, str] | None = None,
        repeatable: bool = True,
    ) -> Any:
        headers = {"Content-Type": "application/json", **(headers or {})}
        reply = await self._connection.call(
            method, path, content=encode(body), headers=headers, repeatable=repeatable
        )
        return reply.json()

    async def _send_file(self, path: str, name: str, file: object, form: dict[str, Any]) -> Any:
        reply = await self._connection.call("POST", path, files={"file": (name, file)}, data=form)
        return reply.json()

    async def _items(self, path: str, **params: object) -> AsyncIterator[Any]:
        while True:
            page = await self.get(path, **params)
            for item in page["data"]:
                yield item
            if page["next"] is None:
                return
            params["after"] = page["next"]

    async def _download(self, source: str, path: File, **params: object) -> Path:
        """A file that is there stays until the new one is whole."""
        with tempfile.TemporaryFile() as whole:
            await self._connection.call("GET", source, into=whole, params=given(params))
            whole.seek(0)
            with Path(path).open("wb") as target:
                shutil.copyfileobj(whole, target)
        return Path(path)
