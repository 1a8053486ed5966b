"""What every job that reads its rows in chunks is given for a task, and what it ends with."""

from collections.abc import Callable
from typing import NamedTuple

from sqlalchemy.orm import Session

from probeserve.probes.file import StoredProbe
from schemas.base import Notice
from schemas.jobs import JobResult
from store.database import Database
from store.promotions import Offer
from store.tasks import Claim
from workers.scoring.disk_cache import DiskCache
from workers.scoring.scorer import Scorer

CheckStop = Callable[[], None]


class Work(NamedTuple):
    database: Database
    scorer: Scorer
    disk: DiskCache
    claim: Claim
    check_stop: CheckStop
    report: Callable[[str, int, int], None]  # stage, done, total: for a job that has no chunks


class ReadChunk(NamedTuple):
    lines: str  # one of JSON for each row
    num_cached_tokens: int


class Ending(NamedTuple):
    result: JobResult
    warnings: list[Notice]
    probe: StoredProbe | None = None
    offer: Offer | None = None
    save: Callable[[Session], None] | None = None  # anything else, in the job's last transaction
