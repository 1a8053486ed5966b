"""A project's rows as vectors: their mean activations, and then the features that rank them."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load, save
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from store.database import Database, upsert
from store.tables import VectorsRecord

Stage = Literal["means", "features"]
Tensors = dict[str, NDArray[Any]]


class Means(NamedTuple):
    values: NDArray[np.float32]  # [rows, layers × width]
    layers: list[int]
    revision: str

    def packed(self) -> Tensors:
        """In fp16, with a scale for each row, since some models' activations exceed its range."""
        scales = np.abs(self.values).max(1, keepdims=True).clip(1e-20) / 1000
        return {
            "values": (self.values / scales).astype(np.float16),
            "scales": scales,
            "layers": np.array(self.layers),
            "revision": np.frombuffer(self.revision.encode(), np.uint8),
        }

    @classmethod
    def unpacked(cls, tensors: Tensors) -> Self:
        values = tensors["values"] * tensors["scales"]
        return cls(values, tensors["layers"].tolist(), tensors["revision"].tobytes().decode())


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
