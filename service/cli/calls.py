"""Calling the service, and ending with one line and a meaningful status when that fails."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, NoReturn

import typer

from probeserve import Client, Overloaded, ProbeserveError, ProbeserveWarning, Unreachable
from probeserve.types import Overflow
from service.cli.display import printable

REFUSED, DOWN = 1, 3
_FIELDS_WITH_FLAGS = (
    "text_column",
    "response_column",
    "label_column",
    "label_separator",
    "format",
    "on_invalid",
    "encoding",
    "sheet",
    "task",
    "overflow",
)

Url = Annotated[str, typer.Option(envvar="PROBESERVE_URL", help="Where the service is.")]
Key = Annotated[str | None, typer.Option(envvar="PROBESERVE_API_KEY", help="An API key.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the service's JSON, for scripts.")]
OverflowOverride = Annotated[Overflow | None, typer.Option(help="Default: the probe's own.")]


def stop(reason: str, status: int = REFUSED) -> NoReturn:
    typer.echo(f"probeserve: {printable(reason)}", err=True)
    raise typer.Exit(status)


@contextmanager
def connect(url: str, key: str | None) -> Iterator[Client]:
    warnings.simplefilter("ignore", ProbeserveWarning)  # the commands print them
    try:
        with Client(url, key or "", timeout=None, retry_seconds=30) as client:
            yield client
    except Unreachable as error:
        stop(f"{error}; start one with `probeserve serve`", DOWN)
    except ProbeserveError as error:
        if error.status == 401:
            stop("the service needs a valid key; set --key or PROBESERVE_API_KEY")
        is_down = error.status >= 500 or isinstance(error, Overloaded)
        stop(in_flags(error.message), DOWN if is_down else REFUSED)


def in_flags(message: str) -> str:
    """The service's advice names its own fields, which here are flags."""
    for field in _FIELDS_WITH_FLAGS:
        message = message.replace(f"set {field}", f"set --{field.replace('_', '-')}")
    return message.replace(", or labelled=false", "").replace("set header=false", "set --no-header")
