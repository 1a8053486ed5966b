"""The table of what each kind of job offers in its rows, and as a table of figures."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from schemas.comparison_jobs import CompareRequest, CompareResult
from schemas.scoring_jobs import ScoreJobResult
from schemas.training import TrainRequest
from schemas.training_results import TrainResult
from service.exports import tables
from store import jobs
from store.tables import DatasetRecord, JobRecord

Lines = Iterator[tables.Line]


class Exports(NamedTuple):
    table: Callable[[Session, JobRecord], Lines] | None = None
    has_splits: bool = False  # its rows are held-out ones, and come only when it succeeds
    has_changes: bool = False


def _training_table(session: Session, job: JobRecord) -> Lines:
    request = TrainRequest.model_validate(job.request)
    return tables.training_lines(request, TrainResult.model_validate(job.result))


def _scoring_table(session: Session, job: JobRecord) -> Lines:
    targets = jobs.resolved(session, job.id)
    probe_names = {targets[name]: name for name in job.request["probes"]}
    named = select(DatasetRecord.id, DatasetRecord.name)
    found = session.execute(named.where(DatasetRecord.id.in_(job.request["datasets"])))
    result = ScoreJobResult.model_validate(job.result)
    return tables.scoring_lines(result, probe_names, dict(found.all()))


def _comparison_table(session: Session, job: JobRecord) -> Lines:
    request = CompareRequest.model_validate(job.request)
    return tables.comparison_lines(request, CompareResult.model_validate(job.result))


EXPORTS = {
    "train": Exports(_training_table, has_splits=True),
    "score": Exports(_scoring_table),
    "calibrate": Exports(),
    "compare": Exports(_comparison_table, has_changes=True),
    "read": Exports(),
}
