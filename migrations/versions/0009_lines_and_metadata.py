"""Rows keep their line and their other columns"""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("dataset_rows", sa.Column("line", sa.Integer()))
    op.add_column("dataset_rows", sa.Column("kept", sa.JSON(none_as_null=True)))
    op.add_column("datasets", sa.Column("kept_columns", sa.JSON(none_as_null=True)))
