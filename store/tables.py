"""The schema. A change here needs a migration; `alembic check` says when one is missing."""

from datetime import datetime
from typing import Any, ClassVar

from sqlalchemy import JSON, Double, ForeignKey, Index, MetaData, Text
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from store.columns import UtcDateTime, utc_now

Object = dict[str, Any]
Objects = list[dict[str, Any]]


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
    num_rows: Mapped[int]
    labels: Mapped[Object]
    warnings: Mapped[Objects]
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
    id: Mapped[str | None]
    split: Mapped[str | None]
    group: Mapped[str | None]
    fingerprint: Mapped[str]  # equal for texts that differ only in case and spacing


class JobRecord(Base):
    __tablename__ = "jobs"
    __table_args__ = (Index(None, "status", "model", "id"),)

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
    failures: Mapped[int] = mapped_column(default=0)
    claim_token: Mapped[str | None]
    lease_ends: Mapped[float | None]  # on the database's clock
    created_at: Mapped[datetime] = mapped_column(default=utc_now)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]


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


class AliasRecord(Base):
    __tablename__ = "aliases"

    name: Mapped[str] = mapped_column(primary_key=True)
    probe_id: Mapped[str] = mapped_column(ForeignKey("probes.id"), index=True)
    updated_at: Mapped[datetime]


class ModelRecord(Base):
    """What a worker last loaded under this name, so that the API can check requests."""

    __tablename__ = "models"

    name: Mapped[str] = mapped_column(primary_key=True)
    info: Mapped[Object]
