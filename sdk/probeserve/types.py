"""What the API takes and returns, as plain typed dictionaries with its own keys."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NotRequired, TypedDict

Role = Literal["system", "developer", "user", "assistant", "tool"]
Overflow = Literal["truncate", "error", "window", "keep_end"]
HeadName = Literal["classification", "regression", "multi_label"]
Recipe = Literal["fixed", "tuned"]
Purpose = Literal["classify", "monitor"]
Promote = Literal["always", "if_not_worse"]
OnError = Literal["fail", "report"]
Pool = Literal["mean", "last"]
Control = Literal["shuffled_labels", "learning_curve"]
Split = Literal["train", "validation", "test"]
FileFormat = Literal["csv", "tsv", "json", "jsonl", "xlsx", "parquet", "text", "fasta", "fasttext"]
TableFormat = Literal["csv", "markdown", "latex"]
JobKind = Literal["train", "score", "calibrate"]
JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class Message(TypedDict):
    """As OpenAI's chat API takes and returns it."""

    role: Role
    content: NotRequired[str | list[dict[str, Any]] | None]
    reasoning_content: NotRequired[str]
    reasoning: NotRequired[str]
    refusal: NotRequired[str]
    tool_calls: NotRequired[list[dict[str, Any]]]
    function_call: NotRequired[dict[str, Any]]
    tool_call_id: NotRequired[str]
    name: NotRequired[str]


Content = str | Sequence[Message]


class TextSpan(TypedDict):
    start: int
    end: int
    message: NotRequired[int | None]
    field: NotRequired[str | None]


class Span(TypedDict):
    start: int
    end: int
    contribution: float
    message: NotRequired[int]
    field: NotRequired[str]


class Explanation(TypedDict):
    label: NotRequired[str]
    output: float
    bias: float
    spans: list[Span]
    mean_term: float
    within_text_term: float


class Advice(TypedDict):
    option: str
    value: NotRequired[str | bool]


class ErrorDetail(TypedDict):
    code: str
    message: str
    field: NotRequired[str | None]
    advice: NotRequired[list[Advice]]


class Peak(TypedDict):
    start: int
    end: int
    message: NotRequired[int]
    field: NotRequired[str]


class Scores(TypedDict, total=False):
    label: str
    labels: list[str]
    probabilities: dict[str, float]
    flagged: bool
    review: bool
    value: float


class MessageScores(Scores):
    message: int


class Prediction(Scores):
    probe: str
    peak: NotRequired[Peak]
    peaks: NotRequired[dict[str, Peak]]
    messages: NotRequired[list[MessageScores]]
    explanation: NotRequired[Explanation]
    explanations: NotRequired[dict[str, Explanation]]
    error: NotRequired[ErrorDetail]


class Metric(TypedDict):
    value: float
    interval: list[float]
    seed_mean: float
    seed_std: float


class LabelEvaluation(TypedDict):
    num_rows: int
    num_positives: int
    metrics: dict[str, Metric]


class Evaluation(TypedDict):
    num_rows: int
    num_groups: NotRequired[int | None]
    metrics: dict[str, Metric]
    by_label: NotRequired[dict[str, LabelEvaluation]]


class Threshold(TypedDict):
    value: float
    label: str
    target_fpr: float | None
    num_negatives: int
    fpr_interval: NotRequired[list[float] | None]
    review_value: NotRequired[float | None]
    review_fpr: NotRequired[float | None]
    review_fpr_interval: NotRequired[list[float] | None]


class Capabilities(TypedDict):
    explain: bool
    directions: bool


class Tokenization(TypedDict):
    prefix: list[int]
    suffix: list[int]
    sample: list[int]
    chat_template: str


class Window(TypedDict):
    ids: list[int]
    pooled: list[int]


class ProbeCard(TypedDict):
    id: str
    method: str
    spec: dict[str, Any]
    task: HeadName
    purpose: NotRequired[Purpose]
    labels: list[str]
    positive_label: str | None
    model: str
    revision: str
    dtype: str
    model_depth: NotRequired[int | None]
    tokenization: NotRequired[Tokenization | None]
    layers: list[int]
    max_tokens: int
    overflow: Overflow
    roles: list[Role] | None
    recipe: Recipe
    seed: int
    hyperparameters: dict[str, float]
    memory_cuts: NotRequired[dict[str, int]]
    validation: Evaluation | None
    test: Evaluation | None
    test_with_overlap: Evaluation | None
    threshold: Threshold | None
    thresholds: NotRequired[dict[str, Threshold]]
    capabilities: Capabilities
    job: str
    dataset: str
    test_dataset: str | None
    imported_from: str | None
    calibrated_from: NotRequired[str | None]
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


class UploadOptions(TypedDict, total=False):
    name: str | None
    text_column: str | int | None
    response_column: str | int | None
    label_column: str | int | None
    label_columns: str | Sequence[str | int] | None
    label_separator: str | None
    id_column: str | int | None
    split_column: str | int | None
    group_column: str | int | None
    labelled: bool | None
    format: FileFormat | None
    header: bool | None
    encoding: str | None
    sheet: str | int | None
    on_invalid: Literal["error", "skip"] | None
    dry_run: bool | None


class TrainOptions(TypedDict, total=False):
    test_dataset: str | None
    purpose: Purpose | None
    task: HeadName | None
    model: str | None
    layers: Sequence[int] | Literal["all"] | None
    max_tokens: int | None
    overflow: Overflow | None
    roles: Sequence[Role] | None
    specs: Sequence[Mapping[str, Any]] | None
    extras: bool | None
    controls: Sequence[Control] | None
    recipe: Recipe | None
    seed: int | None
    num_seeds: int | None
    select_by: str | None
    positive_label: str | float | None
    target_fpr: float | None
    alias: str | None
    promote: Promote | None
    idempotency_key: str | None  # sent as the header


class CalibrateOptions(TypedDict, total=False):
    target_fpr: float | None
    review_fpr: float | None
    threshold: float | None
    review_threshold: float | None
    positive_label: str | float | None
    overflow: Overflow | None
    alias: str | None
    idempotency_key: str | None


class ResultOptions(TypedDict, total=False):
    probe: str | None
    wrong: bool | None
    flagged: bool | None
    split: Split | None
    label: str | None
    predicted: str | None
    include: Literal["input"] | None


class EmbedOptions(TypedDict, total=False):
    model: str | None
    layer: int | None
    pool: Pool | None
    max_tokens: int | None
    overflow: Overflow | None
    roles: Sequence[Role] | None


class Notice(TypedDict):
    code: str
    message: str
    advice: NotRequired[list[Advice]]


class Row(TypedDict):
    text: str | None
    messages: list[Message] | None
    label: str | None
    labels: NotRequired[list[str] | dict[str, bool | None]]
    id: str | None
    split: Split | None
    group: str | None
    span: NotRequired[TextSpan]


class LabelSummary(TypedDict):
    num_distinct: int
    counts: dict[str, int]
    multi_label: NotRequired[bool]


class WhatWasRead(TypedDict):
    format: FileFormat
    compression: NotRequired[str]
    encoding: str | None
    sheet: NotRequired[str]
    columns: dict[str, str | list[str] | None]
    ignored_columns: list[str]


class Preview(TypedDict):
    read: WhatWasRead
    columns: list[str]
    cells: list[list[str]]
    rows: list[Row]
    num_rows: int
    labels: LabelSummary
    warnings: list[Notice]
    error: ErrorDetail | None


class Dataset(TypedDict):
    id: str
    name: str | None
    num_rows: int
    parent: str | None
    labels: LabelSummary
    read: WhatWasRead | None
    warnings: list[Notice]
    created_at: str


class Comparison(TypedDict):
    a: str
    b: str
    metric: str
    difference: float
    interval: list[float]


class Verdict(TypedDict):
    layer: int
    rank: int
    gain_from: Literal["none", "nonlinearity", "cooccurrence", "both", "inconclusive"]
    message: str


class FittedProbe(TypedDict):
    id: str
    spec_index: int
    method: str
    layers: list[int]
    validation: Evaluation | None
    long_validation: Evaluation | None
    test: Evaluation | None
    test_with_overlap: Evaluation | None
    threshold: Threshold | None
    thresholds: NotRequired[dict[str, Threshold]]
    plots: dict[str, Any] | None
    fit_seconds: float


class FailedFit(TypedDict):
    spec_index: int
    method: str
    layers: list[int]
    error: ErrorDetail


class Baseline(TypedDict):
    name: str
    test: Evaluation


class ExtractionReport(TypedDict):
    num_tokens: int
    num_cached_tokens: int
    num_truncated: int
    seconds: float


class AtLength(TypedDict):
    probe: str
    num_tokens: int
    test: Evaluation


class Promotion(TypedDict):
    moved: bool
    reason: str
    comparison: Comparison | None


class Recommendation(TypedDict):
    probe: str
    cheapest_probe: str
    finding: Literal["found", "surface", "nothing", "untested"]
    message: str


class ControlResult(TypedDict):
    name: Control
    probe: str
    num_rows: int
    test: Evaluation


class SuspectRow(TypedDict):
    index: int
    split: Split
    label: str
    predicted: str | float
    category: NotRequired[str]
    doubt: float


class TrainResult(TypedDict):
    recommendation: Recommendation | None
    probes: list[FittedProbe]
    failed_fits: list[FailedFit]
    labels: list[str]
    best_probe: str
    comparisons: list[Comparison]
    verdicts: list[Verdict]
    baselines: list[Baseline]
    extraction: ExtractionReport
    by_length: list[AtLength]
    promotion: Promotion | None
    controls: list[ControlResult]
    suspect_rows: list[SuspectRow]


class CalibrateResult(TypedDict):
    probe: str
    threshold: Threshold | None
    recall: Metric | None
    thresholds: NotRequired[dict[str, Threshold]]
    recall_by_label: NotRequired[dict[str, Metric]]


class CheckedProbe(TypedDict):
    id: str
    test: Evaluation | None
    by_dataset: dict[str, Evaluation]


class ScoreJobResult(TypedDict):
    num_cached_tokens: int
    num_rows: int
    num_errors: int
    probes: list[CheckedProbe]
    comparisons: list[Comparison]


class Progress(TypedDict):
    stage: str
    done: int
    total: int


class _AnyJob(TypedDict):
    id: str
    kind: JobKind
    status: JobStatus
    progress: Progress
    attempts: int
    request: dict[str, Any]
    error: ErrorDetail | None
    warnings: list[Notice]
    created_at: str
    started_at: str | None
    finished_at: str | None


class Job(_AnyJob):
    result: TrainResult | ScoreJobResult | CalibrateResult | None


class TrainedJob(_AnyJob):
    result: TrainResult


class ScoredJob(_AnyJob):
    result: ScoreJobResult


class CalibratedJob(_AnyJob):
    result: CalibrateResult


class TextResult(TypedDict):
    num_tokens: int
    truncated: bool
    num_unread_messages: NotRequired[int]
    predictions: dict[str, Prediction]
    warnings: NotRequired[list[Notice]]
    error: NotRequired[ErrorDetail]


class RowResult(TypedDict):
    index: int
    id: NotRequired[str]
    split: NotRequired[Split]
    dataset: NotRequired[str]
    position: NotRequired[int]
    text: NotRequired[str]
    messages: NotRequired[list[Message]]
    span: NotRequired[TextSpan]
    label: NotRequired[str]
    labels: NotRequired[list[str] | dict[str, bool | None]]
    num_tokens: NotRequired[int]
    truncated: NotRequired[bool]
    num_unread_messages: NotRequired[int]
    predictions: NotRequired[dict[str, Prediction]]
    warnings: NotRequired[list[Notice]]
    error: NotRequired[ErrorDetail]


class Usage(TypedDict):
    num_tokens: int
    num_cached_tokens: int


class Moderation(TypedDict):
    flagged: bool
    categories: dict[str, bool]
    category_scores: dict[str, float]
    category_applied_input_types: dict[str, list[str]]


class LabelScore(TypedDict):
    label: str
    score: float


class Alias(TypedDict):
    name: str
    probe: str
    history: list[str]
    updated_at: str


class Similarity(TypedDict):
    cosine: float
    principal_angles: list[float]


class WorkerDetails(TypedDict):
    name: str
    queue: Literal["score", "jobs"]
    device: str
    precision: str


class ServedModel(TypedDict):
    name: str
    default: bool
    workers: dict[str, int]
    worker_details: list[WorkerDetails]
    revision: str | None
    depth: int | None
    max_layer: int | None
    width: int | None
    max_tokens: int | None
    dtype: str | None
    chat_template: bool | None
