"""What the API takes and returns, as plain typed dictionaries with its own keys."""

from collections.abc import Sequence
from typing import Any, Literal, NotRequired, TypedDict

Role = Literal["system", "developer", "user", "assistant", "tool"]
Overflow = Literal["truncate", "error", "window"]
HeadName = Literal["classification", "regression"]
Recipe = Literal["fixed", "tuned"]


class Message(TypedDict):
    role: Role
    content: str


Content = str | Sequence[Message]


class Span(TypedDict):
    start: int
    end: int
    contribution: float
    message: NotRequired[int]


class Explanation(TypedDict):
    label: NotRequired[str]
    output: float
    bias: float
    spans: list[Span]
    mean_term: float
    within_text_term: float


class Prediction(TypedDict):
    probe: str
    label: NotRequired[str]
    probabilities: NotRequired[dict[str, float]]
    flagged: NotRequired[bool]
    value: NotRequired[float]
    explanation: NotRequired[Explanation]


class Metric(TypedDict):
    value: float
    interval: list[float]
    seed_mean: float
    seed_std: float


class Evaluation(TypedDict):
    num_rows: int
    metrics: dict[str, Metric]


class Threshold(TypedDict):
    value: float
    label: str
    target_fpr: float
    num_negatives: int


class Capabilities(TypedDict):
    explain: bool
    directions: bool


class ProbeCard(TypedDict):
    id: str
    method: str
    spec: dict[str, Any]
    task: HeadName
    labels: list[str]
    positive_label: str | None
    model: str
    revision: str
    dtype: str
    layers: list[int]
    max_tokens: int
    overflow: Overflow
    roles: list[Role] | None
    recipe: Recipe
    seed: int
    hyperparameters: dict[str, float]
    validation: Evaluation | None
    test: Evaluation | None
    test_with_overlap: Evaluation | None
    threshold: Threshold | None
    capabilities: Capabilities
    job: str
    dataset: str
    test_dataset: str | None
    imported_from: str | None
    created_at: str


class Direction(TypedDict):
    label: str | None
    weight: float
    signed: bool
    vector: list[float]


class Directions(TypedDict):
    model: str
    revision: str
    layer: int
    typical_norm: float
    directions: list[Direction]
