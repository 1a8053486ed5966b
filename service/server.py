"""Starting the API, in the mode that the settings choose."""

import os
import resource
import sys
import threading
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, cast

import uvicorn
from filelock import FileLock, Timeout

import migrations
from probeserve.errors import Conflict, Forbidden
from runtime.heap import lasting
from runtime.logs import configure_logging
from schemas.settings import Settings
from service.app import create_app
from service.dispatch.dispatcher import Dispatcher
from service.http.access import is_loopback
from service.http.connections import BoundedConnection
from service.routes.context import Deployment
from store import tasks
from store.database import Database, engine_of, open_database


def serve(settings: Settings, host: str, port: int) -> None:
    if not (settings.has_keys or settings.allow_no_key or is_loopback(host)):
        raise Forbidden(
            "key_required",
            f"anyone who can reach {host} could use the service; set PROBESERVE_API_KEYS, or "
            "PROBESERVE_ALLOW_NO_KEY=true if something else guards it",
        )
    configure_logging(settings.log_level)
    _make_room_for(settings.max_connections)
    # After each system call or torch operation, a thread waits this long for a busy one to yield.
    sys.setswitchinterval(0.0005)
    database, failed = open_database(settings), threading.Event()
    with ExitStack() as held:
        with lasting():
            if settings.broker_url:
                dispatcher = _distributed(settings, database)
            else:
                dispatcher, failed = _embedded(settings, database, held)
            app = create_app(Deployment(settings, database, dispatcher))
        config = uvicorn.Config(
            app,
            host=host,
            port=port,
            http=cast(Any, partial(BoundedConnection, settings)),
            ws="none",
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=5,
        )
        _run(uvicorn.Server(config), failed)


def _run(server: uvicorn.Server, failed: threading.Event) -> None:
    def stop_on_failure() -> None:
        failed.wait()
        server.should_exit = True

    threading.Thread(target=stop_on_failure, daemon=True).start()
    with suppress(KeyboardInterrupt):
        server.run()
    if failed.is_set() or not server.started:
        sys.exit(os.EX_SOFTWARE)


def _make_room_for(num_connections: int) -> None:
    """Many systems start a process with room for 1,024 open files."""
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = num_connections + 1024
    if allowed != resource.RLIM_INFINITY and allowed < wanted:
        capped = wanted if most == resource.RLIM_INFINITY else min(wanted, most)
        resource.setrlimit(resource.RLIMIT_NOFILE, (capped, most))


def _distributed(settings: Settings, database: Database) -> Dispatcher:
    from broker.url import BrokerUrl
    from service.dispatch.distributed import CeleryDispatcher

    url = BrokerUrl.read(settings.broker_url)
    migrations.require_current(engine_of(database))
    return CeleryDispatcher(url, settings.score_timeout_seconds)


def _embedded(
    settings: Settings, database: Database, held: ExitStack
) -> tuple[Dispatcher, threading.Event]:
    """The event is set when its workers cannot go on."""
    try:
        held.enter_context(FileLock(settings.data_dir / "server.lock", blocking=False))
    except Timeout:
        reason = f"another server is using {settings.data_dir}; stop it or set PROBESERVE_DATA_DIR"
        raise Conflict("data_dir_locked", reason) from None
    migrations.upgrade(engine_of(database))
    if settings.database_url is None:
        with database.begin() as session:
            tasks.release_all(session)

    from service.embedded import EmbeddedDispatcher  # brings in torch

    dispatcher = EmbeddedDispatcher(settings, database)
    return dispatcher, dispatcher.failed
