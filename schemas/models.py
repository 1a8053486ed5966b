"""The transformers that a deployment serves."""

from pydantic import BaseModel, Field


class ModelInfo(BaseModel):
    name: str
    revision: str = Field(description="The commit on the hub, or a fingerprint of the folder.")
    depth: int = Field(description="The number of blocks; layers run from 0 to this.")
    width: int
    max_tokens: int = Field(description="The most tokens of a text that fit in one pass.")
    dtype: str
    chat_template: bool


class WorkerCounts(BaseModel):
    score: int = 0
    jobs: int = 0


class ServedModel(BaseModel):
    """The fields of `ModelInfo` are null until a worker has loaded the model once."""

    name: str
    default: bool
    workers: WorkerCounts
    revision: str | None = None
    depth: int | None = None
    width: int | None = None
    max_tokens: int | None = None
    dtype: str | None = None
    chat_template: bool | None = None
