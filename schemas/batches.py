"""What passes between the API and the workers: batches to score, and wake-ups."""

from typing import ClassVar, Literal, Self

from pydantic import BaseModel

from probeserve.errors import KIND_BY_STATUS, InvalidInput, ProbeserveError
from probeserve.types import OnError, Overflow, Role
from schemas.base import ErrorDetail, Notice
from schemas.embeddings import Pooling
from schemas.scoring import TextResult
from schemas.texts import Content, TextSpan

Queue = Literal["score", "jobs"]

SCORE_BATCH = "probeserve.score"
WAKE_UP = "probeserve.run_jobs"
MAY_BE_OF_ONE_TEXT = {"out_of_memory", "internal_error"}


def queue_name(queue: Queue, model: str) -> str:
    return f"probeserve.{queue}.{model}"


def own_queue_name(worker: str) -> str:
    return f"probeserve.worker.{worker}"


class ScoreOptions(BaseModel):
    explain: bool = False
    per_message: bool = False
    overflow: Overflow | None = None
    roles: list[Role] | None = None
    on_error: OnError = "fail"
    caller: str = ""  # a digest of the API key; callers share nothing in the prefix cache


class ScoreItem(ScoreOptions):
    probes: list[str]  # ids, never aliases
    content: Content
    span: TextSpan | None = None


class RulesItem(ScoreItem):
    """A guard's rules on one model. Predictions are keyed by position, since a probe may repeat."""

    roles_by_probe: list[list[Role] | None]


class EmbedItem(BaseModel):
    pooling: Pooling
    content: Content
    span: TextSpan | None = None
    on_error: ClassVar[OnError] = "fail"
    caller: ClassVar[str] = ""  # it does not use the prefix cache


Item = RulesItem | ScoreItem | EmbedItem


class Embedded(BaseModel):
    vector: str  # base64, of little-endian float32
    num_tokens: int
    truncated: bool
    warnings: list[Notice] | None = None


class ScoreBatch(BaseModel):
    items: list[Item]
    request_ids: list[str] = []  # for the worker's log


class Failure(BaseModel):
    """A `ProbeserveError` that crosses a process boundary."""

    status: int
    error: ErrorDetail

    @classmethod
    def of(cls, error: ProbeserveError) -> Self:
        return cls(status=error.status, error=ErrorDetail.of(error))

    @property
    def is_of_the_text(self) -> bool:
        """And not of the service, or of a probe."""
        return self.status == InvalidInput.status or self.error.code in MAY_BE_OF_ONE_TEXT

    def as_error(self) -> ProbeserveError:
        return KIND_BY_STATUS.get(self.status, ProbeserveError)(**self.error.model_dump())


class Work(BaseModel):
    num_tokens: int
    num_cached_tokens: int = 0
    cache_bytes: int = 0
    num_evicted: int = 0
    tokenizer_seconds: float
    model_seconds: float


class BatchReply(BaseModel):
    # One for each item. Predictions are keyed by probe id.
    outcomes: list[Embedded | TextResult | Failure]
    num_cached_tokens: dict[int, int] = {}  # by item
    work: Work | None = None

    @classmethod
    def failed(cls, batch: ScoreBatch, error: ProbeserveError) -> Self:
        return cls(outcomes=[Failure.of(error)] * len(batch.items))
