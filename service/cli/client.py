"""Calling the service, and ending with one line and a meaningful status when that fails."""

import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, NoReturn
from urllib.parse import quote

import httpx
import typer

from service.cli.display import printable

DEFAULT_URL = "http://127.0.0.1:8000"
REFUSED, DOWN = 1, 3

Url = Annotated[str, typer.Option(envvar="PROBESERVE_URL", help="Where the service is.")]
Key = Annotated[str | None, typer.Option(envvar="PROBESERVE_API_KEY", help="An API key.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the service's JSON, for scripts.")]
Column = Annotated[str | None, typer.Option(help="A header, or a position counted from 0.")]
Encoding = Annotated[str | None, typer.Option(help="Default: UTF-8, UTF-16 or Windows-1252.")]
Sheet = Annotated[str | None, typer.Option(help="Of a workbook: a name or a position.")]

_BUSY_TRIES = 30


def stop(reason: str, status: int = REFUSED) -> NoReturn:
    typer.echo(f"probeserve: {printable(reason)}", err=True)
    raise typer.Exit(status)


def print_json(value: object) -> None:
    typer.echo(json.dumps(value))


def segment(name: str) -> str:
    return quote(name, safe="")


def given(**fields: object) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value not in (None, [])}


class Client:
    def __init__(self, url: str, key: str | None) -> None:
        self._url = (url if "://" in url else f"http://{url}").rstrip("/")
        headers = {b"Authorization": f"Bearer {key}".encode()} if key else {}
        self._http = httpx.Client(headers=headers, timeout=httpx.Timeout(None, connect=5))

    def call(self, method: str, path: str, **options: Any) -> httpx.Response:
        for _ in range(_BUSY_TRIES):
            try:
                reply = self._http.request(method, f"{self._url}/v1{path}", **options)
            except (httpx.TransportError, httpx.InvalidURL):
                stop(
                    f"no service answers at {self._url}; start one with `probeserve serve`",
                    DOWN,
                )
            if reply.status_code != 429:
                break
            time.sleep(1)
        if reply.is_success and "x-request-id" in reply.headers:
            return reply
        try:
            error = reply.json()["error"]
            reason = error["message"]
        except (ValueError, KeyError, TypeError):
            stop(f"{self._url} answered {reply.status_code}, and is not a probeserve service", DOWN)
        if reply.status_code == 401:
            reason = "the service needs a valid key; set --key or PROBESERVE_API_KEY"
        stop(
            _in_flags(reason),
            DOWN if reply.status_code >= 500 or reply.status_code == 429 else REFUSED,
        )

    def get(self, path: str, **params: object) -> Any:
        return self.call("GET", path, params=given(**params)).json()

    def post(self, path: str, **body: object) -> Any:
        return self.call("POST", path, json=given(**body)).json()

    def items(self, path: str, **params: object) -> Iterator[Any]:
        page = {"next": None}
        while True:
            page = self.get(path, limit=1000, after=page["next"], **params)
            yield from page["data"] or []
            if not page["next"]:
                return

    def upload(self, path: Path, **options: object) -> Any:
        with path.open("rb") as file:
            files = {"file": (path.name, file)}
            return self.call("POST", "/datasets/upload", files=files, data=given(**options)).json()


def _in_flags(message: str) -> str:
    """The service's advice names its own fields, which here are flags."""
    for field in ("text_column", "label_column", "on_invalid", "encoding", "sheet", "task"):
        message = message.replace(f"set {field}", f"set --{field.replace('_', '-')}")
    return message.replace(", or labelled=false", "").replace("set header=false", "set --no-header")
