"""Rows get several labels, and data sets a record of how their file was read"""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("datasets", sa.Column("read", sa.JSON(none_as_null=True)))
    op.add_column("dataset_rows", sa.Column("labels", sa.JSON(none_as_null=True)))
