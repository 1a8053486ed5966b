"""Data sets get a parent, rows a span, and chunks of results a count of cached tokens"""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("datasets", sa.Column("parent", sa.Text()))
    op.add_column("dataset_rows", sa.Column("span", sa.JSON(none_as_null=True)))
    cached = sa.Column("num_cached_tokens", sa.BigInteger(), nullable=False, server_default="0")
    op.add_column("result_chunks", cached)
