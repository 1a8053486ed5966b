"""Scoring jobs: whole data sets through some probes."""

from typing import ClassVar

from pydantic import BaseModel, Field

from probeserve.types import Change
from schemas.base import ErrorDetail, Name, Notice, Request, optional
from schemas.datasets import Tag
from schemas.evaluations import Comparison, Evaluation, RowSplit
from schemas.scoring import OverflowOverride, Prediction, RolesOverride
from schemas.texts import Conversation, TextSpan


class ScoreJobRequest(Request):
    kind: ClassVar[str] = "score"

    probes: list[Name] = Field(min_length=1, max_length=64, fail_fast=True)
    datasets: list[Name] = Field(min_length=1, max_length=1024, fail_fast=True)
    overflow: OverflowOverride = None
    roles: RolesOverride = None


class RowResult(BaseModel):
    """Either the fields of a `/v1/score` result, or `error`."""

    index: int = Field(description="The row's place in the job, over all its data sets.")
    id: str | None = optional("The row's own id, if it has one.")
    split: RowSplit | None = optional(
        "In a training job. `validation` and `test` are the rows behind the figures of those "
        "names. The figures leave out `test_overlap`, which are test rows that repeat a training "
        "row, and `threshold_only`, which were marked `validation` but lack a class."
    )
    dataset: str | None = optional("With `include=input`, as are the next.")
    position: int | None = optional("In its data set, for `revise`.")
    line: int | None = optional("In the file that it came from.")
    metadata: dict[str, str] | None = optional("The columns that its upload kept.")
    project_row: int | None = optional("Its `row` in the project that it came from.")
    text: str | None = None
    messages: Conversation | None = None
    span: TextSpan | None = None
    label: str | None = None
    labels: list[str] | dict[str, bool | None] | None = None
    tags: list[Tag] | None = optional("The known ones, in a job with a tagging probe.")
    num_tokens: int | None = None
    truncated: bool | None = None
    num_unread_messages: int | None = None
    predictions: dict[str, Prediction] | None = None
    changed: dict[str, Change] | None = optional(
        "In a comparison job: each label for which only one of the two probes flags the row."
    )
    warnings: list[Notice] | None = None
    error: ErrorDetail | None = None


class Totals(BaseModel):
    """Of one probe's predictions, whether or not the rows have labels."""

    by_label: dict[str, int] = Field(description="The rows that were given each label.")
    num_flagged: int | None = Field(description="Null without a threshold.")
    num_review: int | None = Field(description="Null without a review band.")


class CheckedProbe(BaseModel):
    id: str
    totals: Totals | None = optional("Null in a job from before 0.3.0.")
    test: Evaluation | None = Field(description="Null if no row can judge the probe.")
    by_dataset: dict[str, Evaluation] = Field(default={}, description="The same, by data set.")


class ScoreJobResult(BaseModel):
    num_rows: int
    num_errors: int
    num_cached_tokens: int = Field(default=0, description="Those whose activations were on disk.")
    probes: list[CheckedProbe]
    comparisons: list[Comparison]
