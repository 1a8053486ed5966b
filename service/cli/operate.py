"""`probeserve serve`, `worker` and `migrate`."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from probeserve.errors import ProbeserveError
from service.cli.calls import stop

if TYPE_CHECKING:
    from schemas.settings import Settings


def serve(host: str = "127.0.0.1", port: int = 8000) -> None:
    """Start the API. Without PROBESERVE_BROKER_URL it also does the work itself."""
    with _starting() as settings:
        from service import server

        server.serve(settings, host, port)


def worker(
    queue: Annotated[Literal["score", "jobs"], typer.Option(help="The work to take.")],
    model: Annotated[str | None, typer.Option(help="Default: the first model listed.")] = None,
) -> None:
    """Start a Celery worker for one model."""
    with _starting() as settings:
        import migrations
        from broker.url import BrokerUrl
        from store.database import open_engine

        if not settings.broker_url:
            stop("a worker needs PROBESERVE_BROKER_URL; without one, `serve` does the work itself")
        BrokerUrl.read(settings.broker_url)
        name = settings.source(model).name
        migrations.require_current(open_engine(settings))
    # -P: folders named `workers` or `store` in the current directory are not ours.
    command = [sys.executable, "-P", "-m", "workers.hosting.celery_parent", queue, name]
    os.execv(sys.executable, command)


def migrate() -> None:
    """Create or upgrade the database's schema."""
    with _starting() as settings:
        import migrations
        from store.database import open_engine

        migrations.upgrade(open_engine(settings))
    typer.echo("The database is up to date.")


@contextmanager
def _starting() -> Iterator["Settings"]:
    """Reads the settings, and turns the usual reasons for not starting into one line."""
    from alembic.util import CommandError
    from pydantic import ValidationError
    from sqlalchemy.exc import ArgumentError, DBAPIError

    from schemas.settings import Settings

    try:
        settings = Settings()
    except ValidationError as error:
        first = error.errors()[0]
        name = f"PROBESERVE_{str(first['loc'][0]).upper()}: " if first["loc"] else ""
        stop(name + first["msg"].removeprefix("Value error, "))
    try:
        yield settings
    except (ProbeserveError, OSError) as error:
        stop(str(error))
    except ArgumentError:
        stop("PROBESERVE_DATABASE_URL is not a URL like postgresql://user:password@host/name")
    except DBAPIError as error:
        stop(f"cannot use the database: {str(error.orig).splitlines()[0]}")
    except CommandError as error:
        stop(f"cannot migrate the database, which a newer version may have written: {error}")
