"""A project's labels: saving them, taking them back, and counting them."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from probeserve.errors import InvalidInput, quote
from probeserve.labels import Truth, applying
from schemas.base import Notice, notice
from schemas.projects import Definition, LabelCounts, LabelsRequest, RowLabel
from store.columns import DatabaseClock, utc_now
from store.projects import decision_labels, sources
from store.tables import AnswerRecord, ProjectRecord


def as_stored(truth: Truth | None) -> str | None:
    return None if truth is None else json.dumps(truth)


def truth_in(stored: str | None) -> Truth | None:
    return None if stored is None else json.loads(stored)


def find(session: Session, project_id: str, rows: Sequence[int]) -> dict[int, AnswerRecord]:
    query = select(AnswerRecord).filter_by(project_id=project_id).where(AnswerRecord.row.in_(rows))
    return {record.row: record for record in session.scalars(query)}


def save(
    session: Session, project: ProjectRecord, sent: LabelsRequest, hold_seconds: float
) -> list[Notice]:
    """All of them or none. The project must be locked."""
    truths = _checked(sent.labels, project, sources.count_rows(session, project.id))
    records = find(session, project.id, [one.row for one in sent.labels])
    now = session.scalars(select(DatabaseClock())).one()
    replaced, kept, changed = [], [], dict[int, Truth | None]()
    for one, truth in zip(sent.labels, truths, strict=True):
        if not (record := records.get(one.row)):
            record = records[one.row] = AnswerRecord(project_id=project.id, row=one.row)
            session.add(record)
        is_anothers = record.labeller != sent.labeller or record.reason == "given"
        if record.truth not in (None, truth) and is_anothers:
            is_undo = not (truth or one.skip)
            if is_undo and record.labeller and sent.labeller:
                kept.append(_describe(record))
                continue
            replaced.append(_describe(record))
        if truth or record.truth:
            changed[one.row] = truth_in(truth)
        record.truth, record.labeller, record.version = truth, sent.labeller, project.version
        record.reason = None if record.reason == "given" else record.reason
        if truth or one.skip:
            record.status = "skipped" if one.skip else "labelled"
            record.labelled_at, record.held_until = utc_now(), None
        else:  # a row that was offered goes back to whoever took its label away
            record.status, record.labelled_at = "unlabelled", None
            record.held_until = now + hold_seconds if record.reason and sent.labeller else None
    decision_labels.write_back(session, project, changed)
    return list(_warnings(replaced, kept))


def _describe(record: AnswerRecord) -> str:
    source = quote(record.labeller) if record.labeller else "someone else"
    return f"row {record.row} as {quote(truth_in(record.truth))}, from {source}"


def _warnings(replaced: list[str], kept: list[str]) -> Iterator[Notice]:
    def listed(labels: list[str]) -> str:
        return labels[0] + (f", and {len(labels) - 1} more" if labels[1:] else "")

    if replaced:
        yield notice("labels_replaced", f"this replaces a label: {listed(replaced)}")
    if kept:
        yield notice(
            "labels_kept", f"you can take back only your own labels; {listed(kept)}, stays"
        )


def _checked(labels: list[RowLabel], project: ProjectRecord, num_rows: int) -> list[str | None]:
    definition, truths = Definition.model_validate(project.definition), []
    for at, one in enumerate(labels):
        if one.row >= num_rows:
            reason = f"the project's rows are 0 to {num_rows - 1}; received {one.row}"
            raise InvalidInput("row_unknown", reason).at(f"labels[{at}].row")
        try:
            truths.append(None if one.truth is None else as_stored(definition.checked(one.truth)))
        except InvalidInput as error:
            raise error.at(f"labels[{at}].label") from None
    return truths


def count(session: Session, project: ProjectRecord) -> LabelCounts:
    kinds = AnswerRecord.status, AnswerRecord.reason, AnswerRecord.truth
    query = select(*kinds, func.count()).filter_by(project_id=project.id).group_by(*kinds)
    by_label = dict.fromkeys(project.definition["labels"], 0)
    by_reason, num_skipped = Counter[str | None](), 0
    for status, reason, stored, size in session.execute(query):
        if status == "skipped":
            num_skipped += size
        elif (truth := truth_in(stored)) is not None:
            by_reason[reason] += size
            for label in applying(truth):
                by_label[label] += size
    return LabelCounts(
        num_rows=sources.count_rows(session, project.id),
        num_given=by_reason["given"],
        num_labelled=by_reason.total() - by_reason["given"],
        num_random=by_reason["random"],
        num_skipped=num_skipped,
        by_label=by_label,
    )
