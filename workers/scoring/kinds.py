"""The table of the kinds of job that read their rows in chunks, and then conclude."""

from collections.abc import Callable
from typing import NamedTuple

from workers.scoring import calibration_jobs, comparison_jobs, jobs, pooling, reading_jobs
from workers.scoring.work import Ending, ReadChunk, Work


class ChunkedKind(NamedTuple):
    read_chunk: Callable[[Work], ReadChunk]
    conclude: Callable[[Work], Ending]


CHUNKED_KINDS = {
    "score": ChunkedKind(jobs.read_chunk, jobs.conclude),
    "calibrate": ChunkedKind(calibration_jobs.read_chunk, calibration_jobs.conclude),
    "compare": ChunkedKind(comparison_jobs.read_chunk, comparison_jobs.conclude),
    "read": ChunkedKind(pooling.read_chunk, reading_jobs.conclude),
}
