"""Guards, their decisions, and the counts behind their stats"""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    _add_guards()
    _add_counts()
    _add_decisions()
    op.add_column("datasets", sa.Column("guards", sa.JSON()))


def _add_guards() -> None:
    op.create_table(
        "guards",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("policy", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_guards")),
    )
    op.create_index("ix_guards_id", "guards", ["id"], unique=True)
    op.create_table(
        "guard_probes",
        sa.Column("guard", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("probe_id", sa.Text()),
        sa.Column("alias", sa.Text()),
        _foreign_key("guard_probes", "guard", "guards.name", "CASCADE"),
        _foreign_key("guard_probes", "probe_id", "probes.id"),
        _foreign_key("guard_probes", "alias", "aliases.name"),
        sa.PrimaryKeyConstraint("guard", "name", name=op.f("pk_guard_probes")),
    )


def _add_counts() -> None:
    op.create_table(
        "guard_outcomes",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("guard_id", sa.Text(), nullable=False),
        sa.Column("outcome", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_guard_outcomes")),
    )
    op.create_index("ix_guard_outcomes_guard_id", "guard_outcomes", ["guard_id"])
    op.create_table(
        "guard_counts",
        sa.Column("guard_id", sa.Text(), nullable=False),
        sa.Column("minute", sa.Integer(), nullable=False),
        sa.Column("outcome_id", sa.Text(), nullable=False),
        sa.Column("num_checks", sa.Integer(), nullable=False),
        sa.Column("num_unlogged", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("guard_id", "minute", "outcome_id", name=op.f("pk_guard_counts")),
    )
    op.create_index("ix_guard_counts_outcome_id", "guard_counts", ["outcome_id"])


def _add_decisions() -> None:
    op.create_table(
        "decisions",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("guard_id", sa.Text(), nullable=False),
        sa.Column("outcome_id", sa.Text(), nullable=False),
        sa.Column("stream", sa.Text()),
        sa.Column("scores", sa.JSON(), nullable=False),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.Column("text", sa.Text()),
        sa.Column("messages", sa.JSON()),
        sa.Column("sampling_rate", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_decisions")),
    )
    op.create_index("ix_decisions_guard_id_id", "decisions", ["guard_id", "id"])
    op.create_index("ix_decisions_outcome_id_id", "decisions", ["outcome_id", "id"])
    op.create_index("ix_decisions_stream", "decisions", ["stream"])
    op.create_table(
        "decision_metadata",
        sa.Column("decision_id", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        _foreign_key("decision_metadata", "decision_id", "decisions.id", "CASCADE"),
        sa.PrimaryKeyConstraint("decision_id", "digest", name=op.f("pk_decision_metadata")),
    )
    op.create_index(
        "ix_decision_metadata_digest_decision_id", "decision_metadata", ["digest", "decision_id"]
    )


def _foreign_key(
    table: str, column: str, target: str, on_delete: str | None = None
) -> sa.ForeignKeyConstraint:
    name = op.f(f"fk_{table}_{column}")
    return sa.ForeignKeyConstraint([column], [target], name=name, ondelete=on_delete)
