"""How well a probe did, alone and against another."""

from typing import Literal

from pydantic import BaseModel, Field

from probeserve.types import Split
from schemas.base import omitted_if, optional

GainFrom = Literal["none", "nonlinearity", "cooccurrence", "both", "inconclusive"]
RowSplit = Literal[Split, "test_overlap", "threshold_only"]  # which figures count a held-out row

LOWER_IS_BETTER = frozenset({"log_loss", "ece", "rmse"})


class Metric(BaseModel):
    value: float = Field(description="Of the first seed, whose probe is kept.")
    interval: tuple[float, float] = Field(description="95%, from resampling groups of rows.")
    seed_mean: float
    seed_std: float


class LabelEvaluation(BaseModel):
    num_rows: int = Field(description="Those on which this category is known.")
    num_positives: int = Field(description="The rows that have it.")
    metrics: dict[str, Metric]


class Evaluation(BaseModel):
    num_rows: int
    num_groups: int | None = optional("Rows that share a `group` or a text count as one.")
    metrics: dict[str, Metric] = Field(description="A metric undefined on these rows is left out.")
    by_label: dict[str, LabelEvaluation] = omitted_if(
        {},
        "Each label of a tagging probe. Or each category of a multi-label one, "
        "whose `metrics` are the averages of these.",
    )


class Comparison(BaseModel):
    a: str
    b: str
    metric: str
    difference: float = Field(description="The metric of probe `a` minus that of probe `b`.")
    interval: tuple[float, float] = Field(description="95%, resampling the same groups for both.")


class Verdict(BaseModel):
    layer: int = Field(description="For tagging, the first of those that each probe reads.")
    rank: int
    gain_from: GainFrom
    message: str


Point = tuple[float, float]


class CalibrationBin(BaseModel):
    confidence: float
    accuracy: float
    num_rows: int


class Plots(BaseModel):
    roc: dict[str, list[Point]] = Field(
        default={},
        description="False- and true-positive rates, of up to 8 classes against the rest.",
    )
    calibration: list[CalibrationBin] = []
    confusion: list[tuple[int, int, int]] = Field(
        default=[],
        description="Indices of the actual and the predicted class, and a count above 0.",
    )
    scatter: list[Point] = Field(default=[], description="Regression: actual and predicted values.")
