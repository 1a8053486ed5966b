"""Storing a new project, with the labels that its rows came with."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import func, insert, select
from sqlalchemy.orm import Session

from probeserve.errors import InvalidInput
from probeserve.labels import Truth
from schemas.base import Notice
from schemas.projects import Definition
from schemas.rows import truth_of
from store import datasets
from store.projects import answers
from store.tables import AnswerRecord, ProjectRecord, RowRecord, SourceRecord


class Source(NamedTuple):
    dataset_id: str
    size: int
    given: dict[int, Truth]  # by position
    has_chats: bool = False
    is_traffic: bool = False  # it is in the pool even if it is wholly labelled

    @property
    def is_pool(self) -> bool:
        """A data set that is wholly labelled only teaches. Its rows may be of any origin."""
        return self.is_traffic or len(self.given) < self.size


def read_source(session: Session, dataset_id: str, field: str, most_given: int) -> Source:
    size = datasets.get(session, dataset_id, field).num_rows or 0
    is_labelled = RowRecord.label.is_not(None) | RowRecord.labels.is_not(None)
    query = select(RowRecord.position, RowRecord.label, RowRecord.labels)
    query = query.filter_by(dataset_id=dataset_id).where(is_labelled)
    if (
        count := session.scalars(select(func.count()).select_from(query.subquery())).one()
    ) > most_given:
        fact = f"it has {count} labelled rows, and there is room for {most_given}"
        reason = f"{fact} (PROBESERVE_MAX_GIVEN_LABELS); give it to training in `datasets` instead"
        raise InvalidInput("too_many_rows", reason).at(field)
    truths = {row.position: truth_of(row.label, row.labels) for row in session.execute(query)}
    given = {at: one for at, one in truths.items() if one is not None}
    return Source(dataset_id, size, given, datasets.has_any(session, [dataset_id], "messages"))


def add(
    session: Session,
    project_id: str,
    definition: Definition,
    job_id: str,
    own: Sequence[Source],
    warnings: Sequence[Notice],
) -> ProjectRecord:
    record = ProjectRecord(id=project_id, definition=definition.model_dump(), job_id=job_id)
    record.warnings = [warning.model_dump() for warning in warnings]
    session.add(record)
    session.flush()
    for start, source in _with_starts(own):
        place = {"start": start, "size": source.size, "dataset_id": source.dataset_id}
        session.add(SourceRecord(project_id=project_id, **place, is_pool=source.is_pool))
        given = [
            {"row": start + position, "truth": answers.as_stored(definition.checked(truth))}
            for position, truth in source.given.items()
        ]
        if given:
            same = {"project_id": project_id, "status": "labelled", "reason": "given"}
            session.execute(insert(AnswerRecord).values(same), given)
    session.flush()
    return record


def _with_starts(own: Sequence[Source]) -> Iterator[tuple[int, Source]]:
    start = 0
    for source in own:
        yield start, source
        start += source.size
