"""Run by Alembic. From its own command line, the database comes from the usual settings."""

from alembic import context

from schemas.settings import Settings
from store.database import open_engine
from store.tables import Base

engine = context.config.attributes.get("engine") or open_engine(Settings())

with engine.begin() as connection:
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("SELECT pg_advisory_xact_lock(hashtext('probeserve.migrate'))")
    else:
        # Python's driver starts no transaction for DDL, and a half-made schema would stay.
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    context.configure(connection, target_metadata=Base.metadata, render_as_batch=True)
    context.run_migrations()
