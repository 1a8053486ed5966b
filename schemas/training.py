"""What a training job is asked, and what it answers."""

from typing import Annotated, ClassVar, Literal

from pydantic import BaseModel, Field, model_validator

from probeserve.types import HeadName, Overflow, Promote, Purpose, Recipe, Role
from schemas.base import Name, Request
from schemas.datasets import Label
from schemas.errors import ErrorDetail
from schemas.evaluations import Comparison, Evaluation, Plots, Verdict
from schemas.probes import AliasName, Threshold
from schemas.specs import CovarianceSpec, MeanSpec, QuadraticSpec, RollingSpec, Spec

ClassificationMetric = Literal["log_loss", "accuracy", "auroc", "macro_f1", "ece"]
RegressionMetric = Literal["rmse", "r2", "spearman"]

_OF_A_MONITOR = {
    "overflow": "window",
    "target_fpr": 0.01,
    "specs": [RollingSpec(window=10), RollingSpec(window=16)],
    "select_by": "auroc",
}


class TrainRequest(Request):
    kind: ClassVar[str] = "train"

    dataset: Name
    test_dataset: Name | None = None
    purpose: Purpose = Field(
        default="classify",
        description="A `monitor` finds one passage in a text of any length. It has other defaults "
        "for `overflow`, `target_fpr`, `specs` and `select_by`.",
    )
    task: HeadName | None = Field(default=None, description="Default: classification.")
    model: Name | None = Field(default=None, description="Default: the first model served.")
    layers: list[Annotated[int, Field(ge=0, strict=True)]] | None = Field(
        default=None,
        min_length=1,
        fail_fast=True,
        description="Layer k is the residual stream after k blocks. Default: half the depth.",
    )
    max_tokens: int = Field(default=512, ge=1, le=1 << 24, strict=True)
    overflow: Overflow = "truncate"
    roles: list[Role] | None = Field(
        default=None,
        min_length=1,
        max_length=100,
        fail_fast=True,
        description="In conversations, pool only these roles' turns.",
    )
    specs: list[Spec] = Field(
        default=[MeanSpec(), QuadraticSpec(), CovarianceSpec()], min_length=1, fail_fast=True
    )
    recipe: Recipe = "tuned"
    seed: int = Field(default=0, ge=0, lt=1 << 32, strict=True)
    num_seeds: int = Field(default=1, ge=1, le=100, strict=True)
    select_by: ClassificationMetric | RegressionMetric | None = Field(
        default=None, description="Default: `log_loss`, or `rmse` for regression."
    )
    positive_label: Label | None = Field(
        default=None, description="The class that is flagged, and that directions point to."
    )
    target_fpr: float | None = Field(
        default=None,
        gt=0,
        lt=1,
        strict=True,
        description="Sets a threshold with this false-positive rate.",
    )
    alias: AliasName | None = Field(default=None, description="Pointed at `best_probe` at the end.")
    promote: Promote = Field(
        default="always",
        description="`if_not_worse` first compares the alias's own probe, on the test rows.",
    )

    @model_validator(mode="before")
    @classmethod
    def _fill_in_a_monitors_defaults(cls, sent: object) -> object:
        if isinstance(sent, dict) and sent.get("purpose") == "monitor":
            return _OF_A_MONITOR | sent
        return sent


class FittedProbe(BaseModel):
    id: str
    spec_index: int
    method: str
    layers: list[int]
    validation: Evaluation | None
    long_validation: Evaluation | None = Field(
        default=None, description="Of a monitor: on long inputs made from validation rows."
    )
    test: Evaluation | None
    test_with_overlap: Evaluation | None
    threshold: Threshold | None
    plots: Plots | None = Field(description="Of the test rows.")
    fit_seconds: float


class FailedFit(BaseModel):
    spec_index: int
    method: str
    layers: list[int]
    error: ErrorDetail


class Baseline(BaseModel):
    name: Literal["majority_class", "mean_label", "text_length"]
    test: Evaluation


class ExtractionReport(BaseModel):
    num_tokens: int
    num_cached_tokens: int
    num_truncated: int
    seconds: float


class AtLength(BaseModel):
    probe: str
    num_tokens: int = Field(description="The mean over the inputs.")
    test: Evaluation


class Promotion(BaseModel):
    moved: bool
    reason: str
    comparison: Comparison | None = Field(
        default=None, description="`a` is the new probe, and `b` the alias's own."
    )


class TrainResult(BaseModel):
    probes: list[FittedProbe]
    failed_fits: list[FailedFit] = Field(default=[], description="They gave no probe.")
    labels: list[str] = Field(description="The classes, in the order that plots use.")
    best_probe: str
    comparisons: list[Comparison]
    verdicts: list[Verdict]
    baselines: list[Baseline]
    extraction: ExtractionReport
    by_length: list[AtLength] = Field(
        default=[], description="Of a monitor: test rows alone, then buried among test negatives."
    )
    promotion: Promotion | None = Field(default=None, description="What became of the `alias`.")
