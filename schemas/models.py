"""The transformers that a deployment serves."""

from typing import Literal

from pydantic import BaseModel, Field

from probeserve.errors import InvalidInput, quote
from schemas.base import optional


class ModelInfo(BaseModel):
    name: str
    revision: str = Field(description="The commit on the hub, or a fingerprint of the folder.")
    depth: int = Field(description="The number of blocks; layers run from 0 to this.")
    width: int
    max_tokens: int = Field(description="The most tokens of a text that fit in one pass.")
    dtype: str
    chat_template: bool
    max_layer: int | None = optional("Where only some blocks are loaded.")

    @property
    def deepest(self) -> int:
        return self.max_layer or self.depth

    @property
    def default_layer(self) -> int:
        return min(self.depth // 2, self.deepest)

    def check_chat_template(self, field: str) -> None:
        if not self.chat_template:
            reason = f"{self.name} has no chat template; send plain text, or use a chat model"
            raise InvalidInput("no_chat_template", reason).at(field)

    def check_layer(self, layer: int, field: str) -> None:
        if layer > self.depth:
            reason = f"{self.name} has layers 0 to {self.depth}; received {quote(layer)}"
            raise InvalidInput("layer_unknown", reason).at(field)
        check_loaded(layer, self.max_layer, field)


def check_loaded(layer: int, max_layer: int | None, field: str) -> None:
    if max_layer and layer > max_layer:
        reason = f"layer {layer} is needed, and only layers 0 to {max_layer} are loaded"
        raise InvalidInput("layer_not_loaded", f"{reason}; raise PROBESERVE_MAX_LAYER").at(field)


class WorkerDetails(BaseModel):
    name: str
    queue: Literal["score", "jobs"]
    device: str = Field(description="Several, separated by commas, where the model is spread.")
    precision: str


class WorkerCounts(BaseModel):
    score: int = 0
    jobs: int = 0


class ServedModel(BaseModel):
    """The fields of `ModelInfo` are null until a worker has loaded the model once."""

    name: str
    id: str = Field(description="The same as `name`, for OpenAI's clients.")
    object: Literal["model"] = "model"
    default: bool
    workers: WorkerCounts
    worker_details: list[WorkerDetails] = []
    revision: str | None = None
    depth: int | None = None
    max_layer: int | None = None
    width: int | None = None
    max_tokens: int | None = None
    dtype: str | None = None
    chat_template: bool | None = None
