"""What passes between the API and a reader: an order, then lists of rows, then an ending."""

from pydantic import BaseModel

from schemas.base import Notice
from schemas.batches import Failure
from schemas.uploads import UploadOptions


class Order(BaseModel):
    path: str
    filename: str
    options: UploadOptions


class Findings(BaseModel):
    warnings: list[Notice]
    merged_labels: dict[str, str]  # each rarer spelling, and what it becomes


class Ending(BaseModel):
    outcome: Findings | Failure
    is_fresh: bool  # whether the reader is still small and sound enough to keep
