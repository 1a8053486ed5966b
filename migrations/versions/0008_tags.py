"""Rows get tags"""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("dataset_rows", sa.Column("tags", sa.JSON(none_as_null=True)))
