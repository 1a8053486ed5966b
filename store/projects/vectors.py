"""A project's rows as vectors: first their mean activations, and then the features that rank them."""

from collections.abc import Iterator
from typing import Any, Literal

from numpy.typing import NDArray
from safetensors.numpy import load, save
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from store.database import Database, upsert
from store.tables import VectorsRecord

Stage = Literal["means", "features"]
Tensors = dict[str, NDArray[Any]]


def write(session: Session, project_id: str, stage: Stage, start: int, tensors: Tensors) -> None:
    place = {"project_id": project_id, "stage": stage, "start": start}
    upsert(session, VectorsRecord, ["tensors"], **place, tensors=save(tensors))


def read(database: Database, project_id: str, stage: Stage) -> Iterator[tuple[int, Tensors]]:
    """Each chunk with its first row, in order. No connection is held between them."""
    is_ours = (VectorsRecord.project_id == project_id) & (VectorsRecord.stage == stage)
    chunks = select(VectorsRecord.start, VectorsRecord.tensors).where(is_ours)
    start = -1
    while True:
        following = chunks.where(VectorsRecord.start > start).order_by(VectorsRecord.start)
        with database() as session:
            if not (found := session.execute(following.limit(1)).first()):
                return
        start = found.start
        yield start, load(found.tensors)


def remove(session: Session, project_id: str, stage: Stage) -> None:
    session.execute(delete(VectorsRecord).filter_by(project_id=project_id, stage=stage))
