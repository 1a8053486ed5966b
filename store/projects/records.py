"""Finding, locking, describing and deleting a project."""

from contextlib import suppress

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session, defer

from probeserve.errors import Conflict, NotFound, quote
from schemas.base import ErrorDetail
from schemas.jobs import UNFINISHED
from schemas.projects import Definition, Project, ProjectStatus, ReadProgress
from schemas.rankings import Findings
from store import jobs
from store.projects import answers
from store.tables import DatasetRecord, JobRecord, ProjectRecord, RankingRecord

_NOT_READ = ErrorDetail(code="cancelled", message="the job that read its rows was cancelled")


def get(session: Session, project_id: str) -> ProjectRecord:
    if record := session.get(ProjectRecord, project_id, populate_existing=True):
        return record
    raise _not_found(project_id)


def definition_of(session: Session, project_id: str) -> Definition:
    return Definition.model_validate(get(session, project_id).definition)


def lock(session: Session, project_id: str, outdates_ranking: bool = False) -> ProjectRecord:
    """Until the commit, nobody else takes or answers its rows. An update locks SQLite too."""
    raised = {"version": ProjectRecord.version + int(outdates_ranking)}
    statement = update(ProjectRecord).filter_by(id=project_id).values(raised)
    session.execute(statement, execution_options={"synchronize_session": False})
    return get(session, project_id)


def versions(session: Session, project_id: str) -> tuple[int, int | None]:
    """The project's, and that of its ranking, which it lacks until its rows are read."""
    query = select(ProjectRecord.version, RankingRecord.version).outerjoin(RankingRecord)
    if found := session.execute(query.where(ProjectRecord.id == project_id)).first():
        return found[0], found[1]
    raise _not_found(project_id)


def describe(session: Session, record: ProjectRecord) -> Project:
    # The job first: it ends in the transaction that saves the first ranking.
    job = session.get(JobRecord, record.job_id, options=[defer(JobRecord.result)])
    ranking = session.get(RankingRecord, record.id, options=[defer(RankingRecord.offers)])
    definition = Definition.model_validate(record.definition)
    counts = answers.count(session, record)
    status: ProjectStatus = "ready"
    done, error = counts.num_rows, None
    if ranking is None:
        status = "reading" if job and job.status in UNFINISHED else "failed"
        done = job.progress["done"] if job else 0
    if status == "failed":
        error = job.error if job and job.error else _NOT_READ
    found = Findings.model_validate(ranking.findings if ranking else {})
    positive = definition.positive_label
    return Project(
        **dict(definition),
        id=record.id,
        status=status,
        progress=ReadProgress(done=done, total=counts.num_rows),
        job=record.job_id,
        error=error,
        counts=counts,
        is_current=ranking is not None and ranking.version >= record.version,
        estimate=found.estimates.get(positive) if positive else None,
        estimates={} if positive else found.estimates,
        probe_estimate=found.probe_estimates.get(positive) if positive else None,
        probe_estimates={} if positive else found.probe_estimates,
        recent_gain=found.recent_gain,
        warnings=[*record.warnings, *found.warnings],
        created_at=record.created_at,
    )


def require_ready(session: Session, project_id: str) -> None:
    if versions(session, project_id)[1] is not None:
        return
    project = describe(session, get(session, project_id))
    if project.error:
        raise Conflict("project_failed", f"its rows could not be read: {project.error.message}")
    if project.status == "reading":
        share = f"{project.progress.done} of {project.progress.total}"
        raise Conflict("project_not_ready", f"{share} rows have been read; wait for the rest")


def remove(session: Session, project_id: str) -> None:
    """With its labels, its examples and its log copy. Its other data sets, and its probes, stay."""
    record = get(session, project_id)
    with suppress(Conflict, NotFound):  # it has ended, or was deleted
        jobs.cancel(session, record.job_id)
    session.execute(delete(ProjectRecord).filter_by(id=project_id))
    for own in filter(None, map(record.definition.get, ("examples", "log_copy"))):
        with suppress(Conflict):  # something else reads it
            jobs.delete_input(session, DatasetRecord, own, "dataset_in_use")


def _not_found(project_id: str) -> NotFound:
    return NotFound("project_not_found", f"no project has the id {quote(project_id)}")
