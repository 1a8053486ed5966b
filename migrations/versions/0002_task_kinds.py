"""Tasks get a kind and a payload"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("tasks", sa.Column("kind", sa.Text(), nullable=False, server_default="train"))
    op.add_column("tasks", sa.Column("payload", sa.JSON(none_as_null=True)))
    scoring_jobs = "SELECT id FROM jobs WHERE kind = 'score'"
    op.execute(f"UPDATE tasks SET kind = 'conclude' WHERE job_id IN ({scoring_jobs})")
    moved = ("dataset_id", "position", "start", "size")
    build = "json_object" if op.get_bind().dialect.name == "sqlite" else "json_build_object"
    pairs = ", ".join(f"'{name}', tasks.{name}" for name in moved)
    as_chunk = f"kind = 'score_chunk', payload = {build}({pairs})"
    op.execute(f"UPDATE tasks SET {as_chunk} WHERE dataset_id IS NOT NULL")
    with op.batch_alter_table("tasks") as batch_op:
        batch_op.alter_column("kind", server_default=None)
        for name in moved:
            batch_op.drop_column(name)
