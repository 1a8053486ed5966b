"""Aliases get a log of events, jobs what their alias pointed at, and revisions a lineage"""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    _add_events()
    _add_expected_probes()
    op.create_table(
        "dataset_lineages",
        sa.Column("dataset_id", sa.Text(), nullable=False),
        sa.Column("ordinal", sa.Integer(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("entries", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id"],
            ["datasets.id"],
            name=op.f("fk_dataset_lineages_dataset_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("dataset_id", "ordinal", name=op.f("pk_dataset_lineages")),
    )


def _add_events() -> None:
    op.create_table(
        "alias_events",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("alias", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True)),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("probe", sa.Text()),
        sa.Column("job", sa.Text()),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_alias_events")),
    )
    op.create_index("ix_alias_events_alias_id", "alias_events", ["alias", "id"])
    op.drop_index("ix_alias_history_alias", "alias_history")
    op.create_index("ix_alias_history_alias_id", "alias_history", ["alias", "id"])
    # Only the latest move has a known time.
    op.execute(
        "INSERT INTO alias_events (alias, action, probe) "
        "SELECT alias, 'set', probe_id FROM alias_history ORDER BY id"
    )
    op.execute(
        "INSERT INTO alias_events (alias, at, action, probe) "
        "SELECT name, updated_at, 'set', probe_id FROM aliases"
    )


def _add_expected_probes() -> None:
    """A waiting job expects what it read under its alias's name, or else today's probe."""
    op.add_column("jobs", sa.Column("expected_probe", sa.Text()))
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    alias = "json_extract(jobs.request, '$.alias')" if is_sqlite else "(jobs.request ->> 'alias')"
    as_read = f"SELECT target FROM job_inputs WHERE job_id = jobs.id AND name = {alias}"
    as_now = f"SELECT probe_id FROM aliases WHERE name = {alias}"
    op.execute(
        f"UPDATE jobs SET expected_probe = COALESCE(({as_read}), ({as_now})) "
        "WHERE status IN ('queued', 'running')"
    )
