"""The schema. A change here needs a migration; `alembic check` says when one is missing."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, ClassVar, Literal

from sqlalchemy import JSON, BigInteger, Double, ForeignKey, Index, Integer, MetaData, Text
from sqlalchemy.orm import DeclarativeBase, DynamicMapped, Mapped, mapped_column, relationship

from store.columns import UtcDateTime, utc_now

TaskKind = Literal["train", "extract", "fit", "score_chunk", "conclude"]
Object = dict[str, Any]
Objects = list[dict[str, Any]]
Serial = BigInteger().with_variant(Integer, "sqlite")  # only that type counts up there


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        str: Text,
        float: Double,
        datetime: UtcDateTime,
        Object: JSON(none_as_null=True),
        Objects: JSON(none_as_null=True),
    }


class DatasetRecord(Base):
    __tablename__ = "datasets"

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str | None]
    num_rows: Mapped[int | None]  # null while its rows are being written
    labels: Mapped[Object]
    read: Mapped[Object | None]
    warnings: Mapped[Objects]
    parent: Mapped[str | None]  # no foreign key: it still says so once that one is deleted
    project: Mapped[str | None]  # likewise, the one whose labels it holds
    # By name, those whose logged texts it holds copies of.
    guards: Mapped[list[str] | None] = mapped_column(JSON(none_as_null=True))
    # Every key of its rows' metadata, since a download starts with its header.
    kept_columns: Mapped[list[str] | None] = mapped_column(JSON(none_as_null=True))
    created_at: Mapped[datetime] = mapped_column(default=utc_now)


class RowRecord(Base):
    __tablename__ = "dataset_rows"

    dataset_id: Mapped[str] = mapped_column(
        ForeignKey("datasets.id", ondelete="CASCADE"), primary_key=True
    )
    position: Mapped[int] = mapped_column(primary_key=True)
    text: Mapped[str | None]
    messages: Mapped[Objects | None]
    label: Mapped[str | None]
    labels: Mapped[list[str] | dict[str, bool | None] | None] = mapped_column(
        JSON(none_as_null=True)
    )
    id: Mapped[str | None]
    split: Mapped[str | None]
    group: Mapped[str | None]
    span: Mapped[Object | None]
    fingerprint: Mapped[str]  # equal for texts that differ only in case and spacing
    weight: Mapped[float | None]  # how many rows of a project's pool it stands for
    project_row: Mapped[int | None]  # its number in that project
    tags: Mapped[Objects | None] = mapped_column(JSON(none_as_null=True))
    line: Mapped[int | None]
    kept: Mapped[Object | None]  # the API's `metadata`, a name that SQLAlchemy has taken

    def fields(self, names: Iterable[str]) -> dict[str, Any]:
        """By the API's names."""
        return {name: getattr(self, "kept" if name == "metadata" else name) for name in names}


class LineageRecord(Base):
    """A chunk of a revision's lineage."""

    __tablename__ = "dataset_lineages"

    dataset_id: Mapped[str] = mapped_column(
        ForeignKey("datasets.id", ondelete="CASCADE"), primary_key=True
    )
    ordinal: Mapped[int] = mapped_column(primary_key=True)
    size: Mapped[int]
    entries: Mapped[list[list[Any]]] = mapped_column(JSON)


class JobRecord(Base):
    __tablename__ = "jobs"
    __table_args__ = (Index(None, "status", "id"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    kind: Mapped[str]
    model: Mapped[str]
    status: Mapped[str]
    progress: Mapped[Object]
    request: Mapped[Object]
    result: Mapped[Object | None]
    error: Mapped[Object | None]
    warnings: Mapped[Objects] = mapped_column(default=list)
    attempts: Mapped[int] = mapped_column(default=0)
    idempotency_key: Mapped[str | None] = mapped_column(unique=True, index=True)
    expected_probe: Mapped[str | None]  # what its `alias` pointed at when it was submitted
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]


class InputRecord(Base):
    """A data set or probe that a job reads, under the name that its request used."""

    __tablename__ = "job_inputs"

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    target: Mapped[str] = mapped_column(index=True)


class TaskRecord(Base):
    """Work that is still to be done."""

    __tablename__ = "tasks"
    __table_args__ = (Index(None, "model", "turn", "job_id"),)

    id: Mapped[int] = mapped_column(Serial, primary_key=True)
    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), index=True)
    model: Mapped[str]
    kind: Mapped[TaskKind] = mapped_column(Text)
    payload: Mapped[Object | None]  # what its kind needs beyond the job's request
    ordinal: Mapped[int] = mapped_column("turn", default=0)  # within its job; -1 goes next
    attempts: Mapped[int] = mapped_column(default=0)
    failures: Mapped[int] = mapped_column(default=0)
    claim_token: Mapped[str | None]
    lease_ends: Mapped[float | None]  # on the database's clock


class ChunkRecord(Base):
    __tablename__ = "result_chunks"

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    start: Mapped[int] = mapped_column(BigInteger, primary_key=True)
    size: Mapped[int]
    lines: Mapped[str]  # a `RowResult` in JSON on each; blank for a row that has none
    num_cached_tokens: Mapped[int] = mapped_column(BigInteger, server_default="0")


class ProbeRecord(Base):
    __tablename__ = "probes"

    id: Mapped[str] = mapped_column(primary_key=True)
    card: Mapped[Object]


class WeightsRecord(Base):
    """Safetensors files, apart from the cards so that listing probes does not read them."""

    __tablename__ = "probe_weights"

    probe_id: Mapped[str] = mapped_column(
        ForeignKey("probes.id", ondelete="CASCADE"), primary_key=True
    )
    weights: Mapped[bytes]
    directions: Mapped[bytes | None]


class HistoryRecord(Base):
    """A probe that a rollback can return to."""

    __tablename__ = "alias_history"
    __table_args__ = (Index(None, "alias", "id"),)

    id: Mapped[int] = mapped_column(Serial, primary_key=True)
    alias: Mapped[str] = mapped_column(ForeignKey("aliases.name", ondelete="CASCADE"))
    probe_id: Mapped[str] = mapped_column(ForeignKey("probes.id", ondelete="CASCADE"), index=True)


class AliasRecord(Base):
    __tablename__ = "aliases"

    name: Mapped[str] = mapped_column(primary_key=True)
    probe_id: Mapped[str] = mapped_column(ForeignKey("probes.id"), index=True)
    updated_at: Mapped[datetime]
    history: DynamicMapped[HistoryRecord] = relationship(
        order_by=HistoryRecord.id.desc(), viewonly=True
    )


class AliasEventRecord(Base):
    """It has no foreign keys, so that no deletion reaches it."""

    __tablename__ = "alias_events"
    __table_args__ = (Index(None, "alias", "id"),)

    id: Mapped[int] = mapped_column(Serial, primary_key=True)
    alias: Mapped[str]
    at: Mapped[datetime | None]
    action: Mapped[str]
    probe: Mapped[str | None]
    job: Mapped[str | None]


class ProjectRecord(Base):
    __tablename__ = "projects"

    id: Mapped[str] = mapped_column(primary_key=True)
    definition: Mapped[Object]
    job_id: Mapped[str]  # no foreign key: the project outlives the job that read it
    version: Mapped[int] = mapped_column(default=0)  # goes up when another ranking is due
    warnings: Mapped[Objects] = mapped_column(default=list)
    created_at: Mapped[datetime] = mapped_column(default=utc_now)


class _OfAProject:
    project_id: Mapped[str] = mapped_column(
        ForeignKey("projects.id", ondelete="CASCADE"), primary_key=True, sort_order=-1
    )


class SourceRecord(_OfAProject, Base):
    """One of a project's data sets, and where its rows stand among the project's."""

    __tablename__ = "project_sources"

    start: Mapped[int] = mapped_column(primary_key=True)
    size: Mapped[int]
    dataset_id: Mapped[str] = mapped_column(ForeignKey("datasets.id"), index=True)
    is_pool: Mapped[bool]


class VectorsRecord(_OfAProject, Base):
    """A chunk of a project's rows, as a safetensors file."""

    __tablename__ = "project_vectors"

    stage: Mapped[Literal["means", "features"]] = mapped_column(Text, primary_key=True)
    start: Mapped[int] = mapped_column(primary_key=True)
    tensors: Mapped[bytes]


class AnswerRecord(_OfAProject, Base):
    """A project's row that has been offered, labelled or skipped."""

    __tablename__ = "project_answers"

    row: Mapped[int] = mapped_column(primary_key=True)
    status: Mapped[str]
    truth: Mapped[str | None]  # JSON, as text so that it can be grouped
    reason: Mapped[str | None]
    chance: Mapped[float | None]
    labeller: Mapped[str | None]
    held_until: Mapped[float | None]  # on the database's clock
    version: Mapped[int] = mapped_column(default=0)  # the project's, when it was answered
    labelled_at: Mapped[datetime | None]


class RankingRecord(_OfAProject, Base):
    __tablename__ = "project_rankings"

    version: Mapped[int]
    offers: Mapped[Object]
    findings: Mapped[Object]


class GuardRecord(Base):
    __tablename__ = "guards"

    name: Mapped[str] = mapped_column(primary_key=True)
    # Its log is kept under this, so that a later guard of the same name starts with none.
    id: Mapped[str] = mapped_column(unique=True, index=True)
    version: Mapped[int]
    policy: Mapped[Object]
    created_at: Mapped[datetime]
    updated_at: Mapped[datetime]


class GuardProbeRecord(Base):
    """A probe or an alias that a guard's rules name. The foreign keys stop its deletion."""

    __tablename__ = "guard_probes"

    guard: Mapped[str] = mapped_column(
        ForeignKey("guards.name", ondelete="CASCADE"), primary_key=True
    )
    name: Mapped[str] = mapped_column(primary_key=True)
    probe_id: Mapped[str | None] = mapped_column(ForeignKey("probes.id"))
    alias: Mapped[str | None] = mapped_column(ForeignKey("aliases.name"))


class OutcomeRecord(Base):
    """A log has no foreign key to its guard, since it is too large to go in one transaction."""

    __tablename__ = "guard_outcomes"

    id: Mapped[str] = mapped_column(primary_key=True)
    guard_id: Mapped[str] = mapped_column(index=True)
    outcome: Mapped[Object]


class CountRecord(Base):
    __tablename__ = "guard_counts"

    guard_id: Mapped[str] = mapped_column(primary_key=True)
    minute: Mapped[int] = mapped_column(primary_key=True)  # since 1970
    outcome_id: Mapped[str] = mapped_column(primary_key=True, index=True)
    num_checks: Mapped[int]
    num_unlogged: Mapped[int]


class DecisionRecord(Base):
    __tablename__ = "decisions"
    __table_args__ = (Index(None, "guard_id", "id"), Index(None, "outcome_id", "id"))

    id: Mapped[str] = mapped_column(primary_key=True)  # it holds the time
    guard_id: Mapped[str]
    outcome_id: Mapped[str]
    stream: Mapped[str | None] = mapped_column(index=True)
    scores: Mapped[Objects]  # a `RuleScore` for each of the outcome's rules
    details: Mapped[Object]  # its metadata and warnings
    text: Mapped[str | None]
    messages: Mapped[Objects | None]
    sampling_rate: Mapped[float]
    outcome: Mapped[OutcomeRecord] = relationship(
        primaryjoin="foreign(DecisionRecord.outcome_id) == OutcomeRecord.id",
        lazy="selectin",
        viewonly=True,
    )


class MetadataRecord(Base):
    """One key and value of a decision's metadata, to find it by."""

    __tablename__ = "decision_metadata"
    __table_args__ = (Index(None, "digest", "decision_id"),)

    decision_id: Mapped[str] = mapped_column(
        ForeignKey("decisions.id", ondelete="CASCADE"), primary_key=True
    )
    digest: Mapped[str] = mapped_column(primary_key=True)


class ModelRecord(Base):
    """What a worker last loaded under this name, so that the API can check requests."""

    __tablename__ = "models"

    name: Mapped[str] = mapped_column(primary_key=True)
    info: Mapped[Object]
