from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from store.database import engine_of
from store.tables import Base


def test_the_migrations_build_the_tables_that_the_code_declares(database):
    with engine_of(database).connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []
