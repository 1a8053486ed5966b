"""A project's rows with their labels, for reading and downloading."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlalchemy import select

from probeserve.labels import applying
from schemas.projects import ProjectRow, RowStatus
from store.database import Database
from store.projects import answers, records, sources
from store.rows import stored_truth
from store.tables import AnswerRecord, RowRecord


class RowFilter(NamedTuple):
    status: RowStatus | None = None
    label: str | None = None
    reason: str | None = None

    def passes(self, status: str, truth: str | None, reason: str | None) -> bool:
        has_label = self.label is None or self.label in applying(answers.truth_in(truth) or [])
        return has_label and self.status in (None, status) and self.reason in (None, reason)


def read(
    database: Database, project_id: str, wanted: RowFilter, start: int
) -> Iterator[ProjectRow]:
    """From row `start`, in order. No connection is held while a slow reader reads."""
    columns = AnswerRecord.row, AnswerRecord.status, AnswerRecord.truth, AnswerRecord.reason
    query = select(*columns).filter_by(project_id=project_id).where(AnswerRecord.row >= start)
    with database() as session:
        passes = {
            one.row: wanted.passes(one.status, one.truth, one.reason)
            for one in session.execute(query)
        }
        num_rows = sources.count_rows(session, project_id)
    takes_untouched = wanted.passes("unlabelled", None, None)
    candidates = range(start, num_rows) if takes_untouched else sorted(passes)
    for page in sources.in_pages(row for row in candidates if passes.get(row, True)):
        with database() as session:
            rows = sources.read_rows(session, project_id, page)
            answered = answers.find(session, project_id, page)
            records.get(session, project_id)  # a deletion midway must not pass for the end
        yield from (_as_row(row, rows[row], answered.get(row)) for row in page)


def _as_row(row: int, stored: RowRecord, answer: AnswerRecord | None) -> ProjectRow:
    answer = answer or AnswerRecord(status="unlabelled")
    return ProjectRow(
        row=row,
        dataset=stored.dataset_id,
        **stored.fields(("position", "line", "id", "text", "messages", "span", "metadata")),
        **stored_truth(answers.truth_in(answer.truth)),
        status=answer.status,
        reason=answer.reason,
        chance=answer.chance,
        labeller=answer.labeller,
        labelled_at=answer.labelled_at,
    )
