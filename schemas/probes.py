"""Probe cards, aliases and directions."""

import re
from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from pydantic_core import PydanticCustomError

from schemas.base import Name, Request
from schemas.evaluations import Evaluation
from schemas.specs import Spec
from schemas.texts import Overflow, Role, TokenHandling

Task = Literal["classification", "regression"]
Recipe = Literal["fixed", "tuned"]

_ID_OR_ROUTE = re.compile(r"(ds|job|probe)_.*|import|export|upload", re.IGNORECASE)


def _check_alias(name: str) -> str:
    if _ID_OR_ROUTE.fullmatch(name):
        raise PydanticCustomError("alias_reserved", "an alias cannot look like an id or a route")
    return name


AliasName = Annotated[
    str,
    Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$", max_length=128),
    AfterValidator(_check_alias),
]


class Capabilities(BaseModel):
    explain: bool
    directions: bool


class ProbeCard(BaseModel):
    id: str
    method: str
    spec: Spec
    task: Task
    labels: list[str] = Field(description="Empty for regression.")
    positive_label: str | None
    model: str
    revision: str
    dtype: str = Field(description="What the model ran in when the probe was trained.")
    layers: list[int]
    max_tokens: int
    overflow: Overflow
    roles: list[Role] | None
    recipe: Recipe
    seed: int
    hyperparameters: dict[str, float] = Field(description="What the recipe chose.")
    validation: Evaluation | None
    test: Evaluation | None
    test_with_overlap: Evaluation | None
    capabilities: Capabilities
    job: str
    dataset: str
    test_dataset: str | None
    created_at: datetime

    @property
    def handling(self) -> TokenHandling:
        roles = tuple(self.roles) if self.roles else None
        return TokenHandling(max_tokens=self.max_tokens, overflow=self.overflow, roles=roles)


class AliasUpdate(Request):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"probe": "probe_0663a1c9d02e47b1c8f5a6d30"}]}
    )

    probe: Name


class Alias(BaseModel):
    name: str
    probe: str
    updated_at: datetime


class Direction(BaseModel):
    label: str | None = Field(description="The class it raises; null for regression.")
    weight: float = Field(
        description="The standard deviation, in training, of what it adds to the output. "
        "Negative only in regression, for a direction that lowers the value."
    )
    signed: bool = Field(description="If false, the vector and its opposite mean the same.")
    vector: list[float]


class Directions(BaseModel):
    model: str
    revision: str
    layer: int
    typical_norm: float = Field(description="The mean norm of a training token at this layer.")
    directions: list[Direction]


class Similarity(BaseModel):
    cosine: float = Field(description="Of the strongest directions; absolute if one has no sign.")
    principal_angles: list[float] = Field(description="In radians, smallest first.")
