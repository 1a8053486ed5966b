"""Projects: one question, the texts to learn it from, and the labels given so far."""

from datetime import datetime
from typing import ClassVar, Literal, Self

from pydantic import BaseModel, Field, model_validator

from probeserve.errors import InvalidInput, quote
from probeserve.labels import Truth, named
from probeserve.probes.heads import Head, make_head
from probeserve.types import HeadName, Overflow
from schemas.base import ErrorDetail, Name, Notice, Rate, Request, omitted_if, optional
from schemas.datasets import Label, LabelOrLabels, Labels, Row
from schemas.decisions import ResolvedRule
from schemas.estimates import Estimate, Gain
from schemas.rankings import Reason
from schemas.texts import Conversation, MaxTokens, Offset, Roles, TextSpan

RANDOM_SHARE = 0.25
MAX_BATCH = 100

ProjectStatus = Literal["reading", "ready", "failed"]
RowStatus = Literal["labelled", "skipped", "unlabelled"]


class ProjectCreate(Request):
    name: Name | None = None
    labels: list[Label] | None = optional(
        "The classes or categories. Default: those of `probe`.", min_length=1, fail_fast=True
    )
    task: Literal["classification", "multi_label"] | None = optional(
        "`multi_label` for categories. Default: that of `probe`, or else as the given rows are "
        "labelled, or else `classification`."
    )
    positive_label: Label | None = optional("The class to look for. Default: that of `probe`.")
    datasets: list[Name] = Field(
        default=[],
        max_length=64,
        fail_fast=True,
        description="Those that have unlabelled rows are the pool. Labelled rows count as given.",
    )
    guard: Name | None = optional(
        "The texts in its log are copied into the pool, with their sampling rates and labels."
    )
    examples: list[Row] = Field(
        default=[], max_length=10_000, fail_fast=True, description="Labelled rows to start from."
    )
    probe: Name | None = optional("One to start from. It gives the next four fields' defaults.")
    model: Name | None = None
    roles: Roles = None
    max_tokens: MaxTokens | None = None
    overflow: Overflow | None = None
    target_fpr: Rate | None = optional("Default: the threshold with the best F1.")
    random_share: float = Field(
        default=RANDOM_SHARE,
        ge=0.05,
        le=1,
        description="Of the rows offered. More give narrower intervals, and teach less.",
    )
    seed: int = Field(default=0, ge=0, lt=1 << 32, strict=True)

    @model_validator(mode="after")
    def _has_rows(self) -> Self:
        if not (self.datasets or self.guard):
            raise ValueError("give `datasets`, `guard` or both")
        return self


class Definition(BaseModel):
    """A project's request with its defaults filled in. It never changes."""

    name: str | None
    task: HeadName
    labels: list[str]
    positive_label: str | None
    datasets: list[str] = Field(description="Rows are numbered through them, `examples` last.")
    examples: str | None = Field(description="The data set that holds them.")
    guard: str | None = None
    log_copy: str | None = optional("The data set that holds the copy of the guard's texts.")
    probe: str | None
    model: str
    roles: Roles
    max_tokens: int | None
    overflow: Overflow | None
    target_fpr: float | None
    random_share: float
    seed: int

    @property
    def head(self) -> Head:
        return make_head(self.task, self.labels)

    @property
    def sought(self) -> list[str]:
        """The labels to find, and to give figures for."""
        return [self.positive_label] if self.positive_label else self.labels

    @property
    def ranked(self) -> list[str]:
        """The labels that the ranker learns. Of two classes, one says all."""
        return self.sought if len(self.labels) == 2 else self.labels

    def has_labels_of(self, other: "Definition | ResolvedRule") -> bool:
        return (self.task, set(self.labels)) == (other.task, set(other.labels))

    def checked(self, truth: Truth) -> Truth:
        """As it is stored. Raises if it has no meaning here."""
        if unknown := [label for label in named(truth) if label not in self.labels]:
            reason = f"{quote(unknown[0])} is not among the project's labels {quote(self.labels)}"
            raise InvalidInput("label_unknown", reason)
        if self.head.target(truth) is None:
            reason = "a row has one of the project's classes, and this is a list or an object"
            raise InvalidInput("task_unsupported", reason)
        return [truth] if self.head.categories and isinstance(truth, str) else truth


class ReadRequest(Request):
    """The job that reads a project's rows."""

    kind: ClassVar[str] = "read"

    project: Name
    datasets: list[Name]
    probe: Name | None
    digest: str = Field(description="Of the request that made the project, to recognise a retry.")


class ReadResult(BaseModel):
    num_rows: int
    num_errors: int
    num_truncated: int
    num_cached_tokens: int
    layers: list[int] = Field(description="Their means rank the rows.")


class LabelCounts(BaseModel):
    num_rows: int
    num_given: int = Field(description="Labels that came with the rows.")
    num_labelled: int = Field(description="Labels that were sent to the project.")
    num_random: int = Field(description="Those of them that are on random rows.")
    num_skipped: int
    by_label: dict[str, int] = Field(description="Given and sent together.")


class ReadProgress(BaseModel):
    done: int
    total: int


class Project(Definition):
    id: str
    status: ProjectStatus
    progress: ReadProgress = Field(description="In rows read.")
    job: str = Field(description="It reads the rows.")
    error: ErrorDetail | None
    counts: LabelCounts
    is_current: bool = Field(description="The ranking and the estimates have seen every label.")
    estimate: Estimate | None = Field(
        description="Of the linear probe that ranks the rows, for `positive_label`. "
        "Null until 10 random rows are labelled."
    )
    estimates: dict[str, Estimate] = omitted_if({}, "With no `positive_label`, for each label.")
    probe_estimate: Estimate | None = optional("The same for `probe`, at its own threshold.")
    probe_estimates: dict[str, Estimate] = omitted_if({})
    recent_gain: Gain | None = optional("Null before 150 labels, of which 20 are positive.")
    warnings: list[Notice]
    created_at: datetime


class RowToLabel(BaseModel):
    row: int
    id: str | None = omitted_if(None)
    text: str | None = omitted_if(None)
    messages: Conversation | None = omitted_if(None)
    span: TextSpan | None = omitted_if(None)
    reason: Reason = Field(description="It hints at the probe's guess, so keep it from labellers.")


class NextRows(BaseModel):
    data: list[RowToLabel] = Field(description="Empty once every row is answered or held.")


class RowLabel(Request):
    row: Offset
    label: LabelOrLabels | None = optional("Null takes back a label or a skip.")
    labels: Labels | None = optional("In place of `label`: the categories that apply.")
    skip: bool = Field(default=False, strict=True, description="The row is not offered again.")

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        said = [self.label is not None, self.labels is not None, self.skip]
        takes_back = {"label", "labels"} & self.model_fields_set
        if sum(said) > 1 or not (any(said) or takes_back):
            raise ValueError("give one of label, labels and skip; a null label takes one back")
        return self

    @property
    def truth(self) -> Truth | None:
        return self.label if self.labels is None else self.labels


class LabelsRequest(Request):
    labels: list[RowLabel] = Field(min_length=1, max_length=10_000, fail_fast=True)
    labeller: Name | None = optional("Who gave them.")


class LabelsReply(BaseModel):
    counts: LabelCounts
    warnings: list[Notice]


class ProjectRow(BaseModel):
    row: int
    dataset: str
    position: int = Field(description="In its data set.")
    id: str | None
    text: str | None = omitted_if(None)
    messages: Conversation | None = omitted_if(None)
    span: TextSpan | None = omitted_if(None)
    status: RowStatus
    label: str | None
    labels: list[str] | dict[str, bool | None] | None = omitted_if(None)
    reason: Reason | Literal["given"] | None = Field(description="Null if it was never offered.")
    chance: float | None = Field(description="The probability with which a random row was drawn.")
    labeller: str | None
    labelled_at: datetime | None
    line: int | None = omitted_if(None, "In the file that it came from.")
    metadata: dict[str, str] | None = omitted_if(None, "The columns that its upload kept.")
