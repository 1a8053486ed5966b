"""What a training job answers."""

from typing import Literal

from pydantic import (
    BaseModel,
    Field,
)

from probeserve.types import Control
from schemas.base import ErrorDetail, omitted_if, optional
from schemas.evaluations import Comparison, Evaluation, Plots, RowSplit, Verdict
from schemas.probes import Threshold
from schemas.tags import TagThreshold

TestedOn = Literal["own_rows", "test_dataset", "held_out_datasets"]


class FittedProbe(BaseModel):
    id: str
    spec_index: int
    method: str
    layers: list[int]
    validation: Evaluation | None
    long_validation: Evaluation | None = optional(
        "Of a monitor: on long inputs made from validation rows."
    )
    test: Evaluation | None
    test_with_overlap: Evaluation | None
    threshold: Threshold | None
    thresholds: dict[str, Threshold] = omitted_if({}, "In place of `threshold`, for each category.")
    tag_threshold: TagThreshold | None = omitted_if(None, "In place of `threshold`, for tagging.")
    plots: Plots | None = Field(description="Of the test rows.")
    fit_seconds: float


class FailedFit(BaseModel):
    spec_index: int
    method: str
    layers: list[int]
    error: ErrorDetail


class Baseline(BaseModel):
    name: Literal[
        "majority_class", "mean_label", "text_length", "bag_of_words", "every_word", "word_list"
    ]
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
    comparison: Comparison | None = optional("`a` is the new probe, and `b` the alias's own.")


class Recommendation(BaseModel):
    probe: str = Field(description="The same as `best_probe`.")
    cheapest_probe: str = Field(
        description="It reads the fewest blocks of those not clearly worse on validation data."
    )
    finding: Literal["found", "surface", "nothing", "untested"] = Field(
        description="On the test rows the probe clearly beats every baseline; only the constant "
        "one; not even that; or the rows are too few to say."
    )
    tested_on: TestedOn | None = optional(
        "The furthest that its tests went from its training rows. `own_rows` were held out of the "
        "same data sets. Null with no tests, and before 0.3.0."
    )
    message: str


class ControlResult(BaseModel):
    name: Control
    probe: str = Field(description="Whose spec and layer were fitted again.")
    num_rows: int = Field(description="Those that it trained on.")
    dataset: str | None = omitted_if(None, "The one held out. `test` is of all its rows.")
    test: Evaluation


class DatasetResult(BaseModel):
    name: str | None
    num_training_rows: int
    validation: Evaluation | None
    test: Evaluation | None


class SuspectRow(BaseModel):
    index: int = Field(description="As in the job's results.")
    project_row: int | None = omitted_if(None, "Its `row` in the project that it came from.")
    split: RowSplit
    label: str
    predicted: str | float
    category: str | None = omitted_if(
        None, "The one in doubt. `label` and `predicted` are then it, or `not` and it."
    )
    doubt: float = Field(
        description="One less the label's probability; in regression, the miss in typical misses."
    )


class TrainResult(BaseModel):
    recommendation: Recommendation | None = optional("Null before 0.2.0.")
    probes: list[FittedProbe]
    failed_fits: list[FailedFit] = Field(default=[], description="They gave no probe.")
    labels: list[str] = Field(description="The classes, in the order that plots use.")
    best_probe: str
    comparisons: list[Comparison]
    verdicts: list[Verdict]
    baselines: list[Baseline]
    extraction: ExtractionReport
    by_length: list[AtLength] = Field(
        default=[], description="Of a monitor: test rows alone, then hidden among test negatives."
    )
    by_dataset: dict[str, DatasetResult] = Field(
        default={}, description="With `datasets`: the best probe on each, and on `test_dataset`."
    )
    promotion: Promotion | None = optional("What became of the `alias`.")
    controls: list[ControlResult] = []
    suspect_rows: list[SuspectRow] = Field(
        default=[], description="The rows whose labels the best probe doubts most, when held out."
    )
