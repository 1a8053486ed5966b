"""Jobs, as callers see them."""

from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field

from probeserve.types import JobKind, JobStatus
from schemas.base import ErrorDetail, Notice
from schemas.calibration_jobs import CalibrateRequest, CalibrateResult
from schemas.comparison_jobs import CompareRequest, CompareResult
from schemas.projects import ReadRequest, ReadResult
from schemas.scoring_jobs import ScoreJobRequest, ScoreJobResult
from schemas.training import TrainRequest
from schemas.training_results import TrainResult

ChunkedRequest = ScoreJobRequest | CalibrateRequest | CompareRequest | ReadRequest
JobRequest = TrainRequest | ChunkedRequest
JobResult = TrainResult | ScoreJobResult | CalibrateResult | CompareResult | ReadResult

UNFINISHED: tuple[JobStatus, ...] = ("queued", "running")


class Progress(BaseModel):
    stage: str = Field(
        description="queued; tokenizing, extracting and fitting, or scoring and evaluating; done."
    )
    done: int = 0
    total: int = 0


class Job(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    kind: JobKind
    status: JobStatus
    progress: Progress
    attempts: int = Field(description="Of a scoring job, the most that any chunk took.")
    request: JobRequest
    result: JobResult | None
    error: ErrorDetail | None
    warnings: list[Notice]
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
