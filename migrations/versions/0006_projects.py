"""Projects, and the weights of the rows that they hand to training"""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("datasets", sa.Column("project", sa.Text()))
    op.add_column("dataset_rows", sa.Column("weight", sa.Double()))
    op.add_column("dataset_rows", sa.Column("project_row", sa.Integer()))
    op.create_table(
        "projects",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("definition", sa.JSON(), nullable=False),
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("warnings", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_projects")),
    )
    _add_part(
        "project_sources",
        ["start"],
        sa.Column("start", sa.Integer(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("dataset_id", sa.Text(), nullable=False),
        sa.Column("is_pool", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["datasets.id"], name=op.f("fk_project_sources_dataset_id")
        ),
    )
    op.create_index("ix_project_sources_dataset_id", "project_sources", ["dataset_id"])
    _add_part(
        "project_vectors",
        ["stage", "start"],
        sa.Column("stage", sa.Text(), nullable=False),
        sa.Column("start", sa.Integer(), nullable=False),
        sa.Column("tensors", sa.LargeBinary(), nullable=False),
    )
    _add_part(
        "project_answers",
        ["row"],
        sa.Column("row", sa.Integer(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("truth", sa.Text()),
        sa.Column("reason", sa.Text()),
        sa.Column("chance", sa.Double()),
        sa.Column("labeller", sa.Text()),
        sa.Column("held_until", sa.Double()),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("labelled_at", sa.DateTime(timezone=True)),
    )
    _add_part(
        "project_rankings",
        [],
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("offers", sa.JSON(), nullable=False),
        sa.Column("findings", sa.JSON(), nullable=False),
    )


def _add_part(table: str, key: list[str], *parts: sa.schema.SchemaItem) -> None:
    """A table whose rows go when their project does."""
    op.create_table(
        table,
        sa.Column("project_id", sa.Text(), nullable=False),
        *parts,
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f(f"fk_{table}_project_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("project_id", *key, name=op.f(f"pk_{table}")),
    )
