"""Writing and reading data sets."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from schemas.base import Notice
from schemas.datasets import LabelSummary, Row, as_number
from schemas.errors import InvalidInput, NotFound, quote
from schemas.texts import Content, Message, plain_text
from store.columns import new_id
from store.tables import DatasetRecord, RowRecord

_MAX_COUNTS = 100


class RowFacts(NamedTuple):
    """All that splitting needs to know of a row."""

    label: str | None
    split: str | None
    group: str | None
    fingerprint: str
    is_conversation: bool = False


def fingerprint(content: Content) -> str:
    squeezed = "".join(plain_text(content).casefold().split())
    return hashlib.blake2b(squeezed.encode(), digest_size=12).hexdigest()


def prepare(name: str | None, rows: Sequence[Row]) -> tuple[DatasetRecord, list[dict[str, object]]]:
    """Checks and summarises rows. Apart from `save`, so that no transaction waits on it."""
    facts = [RowFacts(row.label, row.split, row.group, fingerprint(row.content)) for row in rows]
    _check_groups(facts)
    counts = Counter(row.label for row in rows if row.label is not None)
    labels = LabelSummary(num_distinct=len(counts), counts=dict(counts.most_common(_MAX_COUNTS)))
    record = DatasetRecord(
        id=new_id("ds"),
        name=name,
        num_rows=len(rows),
        labels=labels.model_dump(),
        warnings=[notice.model_dump() for notice in label_warnings(facts)],
    )
    values = [
        {
            **row.model_dump(),
            "dataset_id": record.id,
            "position": at,
            "fingerprint": fact.fingerprint,
        }
        for at, (row, fact) in enumerate(zip(rows, facts, strict=True))
    ]
    return record, values


def save(session: Session, record: DatasetRecord, rows: list[dict[str, object]]) -> None:
    session.add(record)
    session.flush()
    session.execute(insert(RowRecord).execution_options(render_nulls=True), rows)


def get(session: Session, dataset_id: str, field: str | None = None) -> DatasetRecord:
    if record := session.get(DatasetRecord, dataset_id):
        return record
    raise NotFound("dataset_not_found", f"there is no data set {quote(dataset_id)}", field)


def read_facts(session: Session, dataset_id: str, field: str) -> list[RowFacts]:
    columns = (RowRecord.label, RowRecord.split, RowRecord.group, RowRecord.fingerprint)
    query = select(*columns, RowRecord.text.is_(None)).where(RowRecord.dataset_id == dataset_id)
    facts = [RowFacts(*row) for row in session.execute(query.order_by(RowRecord.position))]
    get(session, dataset_id, field)  # afterwards, so that a deletion in between is noticed
    return facts


def read_contents(session: Session, dataset_id: str, field: str) -> list[Content]:
    query = select(RowRecord.text, RowRecord.messages).where(RowRecord.dataset_id == dataset_id)
    rows = session.execute(query.order_by(RowRecord.position)).all()
    get(session, dataset_id, field)
    return [text or [Message(**message) for message in messages or []] for text, messages in rows]


def label_warnings(rows: Sequence[RowFacts]) -> Iterator[Notice]:
    labels_by_text: dict[str, set[str]] = defaultdict(set)
    spellings: dict[object, set[str]] = defaultdict(set)
    for row in rows:
        if row.label is not None:
            labels_by_text[row.fingerprint].add(row.label)
    for label in {row.label for row in rows if row.label is not None}:
        number = as_number(label)
        spellings["".join(label.casefold().split()) if number is None else number].add(label)

    conflicting = [at for at, row in enumerate(rows) if len(labels_by_text[row.fingerprint]) > 1]
    if conflicting:
        yield Notice(
            code="conflicting_labels",
            message=f"{len(conflicting)} rows repeat a text under another label, so no probe "
            f"can get them all right: rows {quote(conflicting)}",
        )
    if alike := sorted(sorted(group) for group in spellings.values() if len(group) > 1):
        yield Notice(
            code="similar_labels",
            message=f"the labels {quote(alike[0])} look alike but are separate classes",
        )


def _check_groups(rows: Sequence[RowFacts]) -> None:
    split_by_group: dict[str, str] = {}
    for at, row in enumerate(rows):
        if row.group is not None and row.split is not None:
            earlier = split_by_group.setdefault(row.group, row.split)
            if earlier != row.split:
                reason = f"group {quote(row.group)} has rows in both {earlier} and {row.split}"
                raise InvalidInput("group_straddles_split", reason).at(f"rows[{at}].split")
