"""Calling the service, and ending with one line and a meaningful status when that fails."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import typer

from probeserve import Client, Overloaded, ProbeserveError, ProbeserveWarning, Unreachable
from service.cli.display import printable
from service.cli.flags import with_flags

REFUSED, DOWN, NOT_PASSED = 1, 3, 4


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
        stop(with_flags(vars(error)), DOWN if is_down else REFUSED)
