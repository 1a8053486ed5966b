"""Starting the API, in the mode that the settings choose."""

from contextlib import ExitStack

import uvicorn
from filelock import FileLock, Timeout

import migrations
from probeserve.errors import Conflict, Forbidden
from schemas.settings import Settings
from service.app import create_app
from service.dispatch.dispatcher import Dispatcher
from service.http.access import is_loopback
from service.routes.context import Deployment
from store import tasks
from store.database import Database, engine_of, open_database
from store.heap import lasting
from store.logs import configure_logging


def serve(settings: Settings, host: str, port: int) -> None:
    if not (settings.has_keys or settings.allow_no_key or is_loopback(host)):
        raise Forbidden(
            "key_required",
            f"anyone who can reach {host} could use the service; set PROBESERVE_API_KEYS, or "
            "PROBESERVE_ALLOW_NO_KEY=true if something else guards it",
        )
    configure_logging(settings.log_level)
    database = open_database(settings)
    with ExitStack() as held:
        with lasting():
            if settings.broker_url:
                dispatcher = _distributed(settings, settings.broker_url, database)
            else:
                dispatcher = _embedded(settings, database, held)
            app = create_app(Deployment(settings, database, dispatcher))
        uvicorn.run(
            app,
            host=host,
            port=port,
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=5,
        )


def _distributed(settings: Settings, broker_url: str, database: Database) -> Dispatcher:
    from service.dispatch.distributed import CeleryDispatcher

    migrations.require_current(engine_of(database))
    return CeleryDispatcher(broker_url, settings.score_timeout_seconds)


def _embedded(settings: Settings, database: Database, held: ExitStack) -> Dispatcher:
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

    return EmbeddedDispatcher(settings, database)
