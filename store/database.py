"""Connections. Writers use `with database.begin() as session`, which commits at the end."""

from typing import Any

from sqlalchemy import (
    URL,
    Connection,
    Engine,
    create_engine,
    event,
    exc,
    false,
    func,
    inspect,
    make_url,
    select,
    update,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session, sessionmaker

from probeserve.errors import Unavailable
from schemas.settings import Settings
from store.tables import Base, ModelRecord

Database = sessionmaker[Session]

OUTAGES = (exc.OperationalError, exc.InterfaceError, exc.TimeoutError)

_SQLITE_WAIT_SECONDS = 60
_NOTICE_DEAD_HOSTS = {
    "connect_timeout": 3,
    "tcp_user_timeout": 10_000,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
}


def database_unavailable() -> Unavailable:
    return Unavailable("database_unavailable", "the database does not answer, or cannot write")


def database_url(settings: Settings) -> URL:
    if settings.database_url is None:
        settings.data_dir.mkdir(parents=True, exist_ok=True)
        return URL.create("sqlite", database=str(settings.data_dir.resolve() / "probeserve.db"))
    url = make_url(settings.database_url)
    bare_postgres = url.drivername in ("postgres", "postgresql")
    return url.set(drivername="postgresql+psycopg") if bare_postgres else url


def open_engine(settings: Settings) -> Engine:
    url = database_url(settings)
    return _sqlite(url) if url.get_backend_name() == "sqlite" else _postgres(url, settings)


def _sqlite(url: URL) -> Engine:
    engine = create_engine(
        url, connect_args={"timeout": _SQLITE_WAIT_SECONDS}, hide_parameters=True
    )

    @event.listens_for(engine, "connect")
    def _set_up(connection: Any, _: Any) -> None:
        # FULL: a job answered with 202 must outlive a power cut.
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
            connection.execute(f"PRAGMA {pragma}")
        connection.execute("PRAGMA secure_delete=ON")  # or an expired text would stay in the file

    return engine


def _postgres(url: URL, settings: Settings) -> Engine:
    """Nothing outlasts a transaction, since a pooler may give the next one another session."""
    defaults = {name: value for name, value in _NOTICE_DEAD_HOSTS.items() if name not in url.query}
    engine = create_engine(
        url,
        connect_args={**defaults, "client_encoding": "utf8", "prepare_threshold": None},
        pool_pre_ping=True,
        pool_timeout=10,
        hide_parameters=True,
    )

    @event.listens_for(engine, "begin")
    def _limit_idling(connection: Connection) -> None:
        # A worker frozen inside a transaction would keep its job's row locked for ever.
        timeout_ms = int(max(settings.lease_seconds, 10) * 1000)
        connection.exec_driver_sql(f"SET LOCAL idle_in_transaction_session_timeout = {timeout_ms}")

    return engine


def open_database(settings: Settings) -> Database:
    return sessionmaker(open_engine(settings), expire_on_commit=False)


def empty_journal(database: Database) -> None:
    """SQLite's journal holds copies of deleted rows. It stays if someone is reading it now."""
    if (engine := engine_of(database)).dialect.name == "sqlite":
        with engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA busy_timeout = 200")  # writers wait meanwhile
            try:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {1000 * _SQLITE_WAIT_SECONDS}")


def lock_name(session: Session, kind: str, name: str) -> None:
    """Until the commit. It is on the name, since a new thing has no row to lock."""
    if session.get_bind().dialect.name == "postgresql":
        keys = func.hashtext(f"probeserve.{kind}"), func.hashtext(name)
        session.execute(select(func.pg_advisory_xact_lock(*keys)))
    else:  # any write locks the whole of SQLite
        session.execute(update(ModelRecord).where(false()).values(name=name))


def insert_for(session: Session, table: type[Base]) -> sqlite.Insert | postgresql.Insert:
    """One that can say what to do on a conflict."""
    dialect = sqlite if session.get_bind().dialect.name == "sqlite" else postgresql
    return dialect.insert(table)


def upsert(session: Session, table: type[Base], updating: list[str], **values: Any) -> None:
    key = [column.name for column in inspect(table).primary_key]
    statement = insert_for(session, table).values(values)
    changes = {name: values[name] for name in updating}
    session.execute(statement.on_conflict_do_update(index_elements=key, set_=changes))


def engine_of(database: Database) -> Engine:
    return database.kw["bind"]
