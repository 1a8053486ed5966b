"""Reading data sets."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, cast

from sqlalchemy import Select, Text, func, select
from sqlalchemy.orm import Session

from probeserve.errors import InvalidInput, NotFound, quote
from probeserve.labels import Known, Truth
from schemas.base import Notice
from schemas.rows import Part, RowFacts, RowInput, TrainingFacts, truth_of
from schemas.texts import Content, TextSpan
from schemas.training import TrainRequest
from store import lineages
from store.database import Database
from store.tables import DatasetRecord, RowRecord

Shared = Literal["fingerprint", "group"]
_FACTS_AT_ONCE, _TAGS_AT_ONCE = 20_000, 100_000
_OF_LABELS = {"conflicting_labels", "similar_labels"}
_OF_LABELS |= {"too_few_random_rows", "random_rows_skipped", "labels_unread", "labels_unseen"}
UNFLAGGED_NOT_KEPT = "unflagged_not_kept"
_OF_LABELS |= {UNFLAGGED_NOT_KEPT}


def find(session: Session, dataset_id: str) -> DatasetRecord | None:
    record = session.get(DatasetRecord, dataset_id, populate_existing=True)
    return record if record and record.num_rows is not None else None


def get(session: Session, dataset_id: str, field: str | None = None) -> DatasetRecord:
    if record := find(session, dataset_id):
        return record
    raise not_found(dataset_id, field)


def not_found(dataset_id: str, field: str | None = None) -> NotFound:
    return NotFound("dataset_not_found", f"there is no data set {quote(dataset_id)}", field)


def is_log_copy(record: DatasetRecord) -> bool:
    """Of a guard's log, or a revision of one. A row's weight is the checks that it stands for."""
    return bool(record.guards) and not record.project


def kept_columns(records: Iterable[DatasetRecord]) -> list[str]:
    """The keys of their rows' metadata, each once."""
    return list(dict.fromkeys(name for record in records for name in record.kept_columns or ()))


def places(session: Session, dataset_ids: Sequence[str]) -> list[tuple[str, range]]:
    """Where each one's rows stand in a job that reads them end to end."""
    found, start = [], 0
    for dataset_id in dataset_ids:
        end = start + (get(session, dataset_id).num_rows or 0)
        found.append((dataset_id, range(start, end)))
        start = end
    return found


def read_facts(session: Session, dataset_id: str, field: str) -> list[RowFacts]:
    facts = [RowFacts(*row) for row in session.execute(_facts_of(dataset_id))]
    get(session, dataset_id, field)  # afterwards, so that a deletion in between is noticed
    return facts


def read_training_facts(session: Session, request: TrainRequest) -> TrainingFacts:
    _check_distinct(request)
    by_dataset = {name: lineages.read(session, name) for name in request.training_datasets}
    rows, parts = list[RowFacts](), list[Part]()
    for field, dataset_id in request.datasets_by_field.items():
        start, name = len(rows), get(session, dataset_id, field).name
        rows += read_facts(session, dataset_id, field)
        parts.append(Part(field, dataset_id, name, range(start, len(rows))))
    num_own = parts[len(by_dataset) - 1].rows.stop
    return TrainingFacts(rows[:num_own], rows[num_own:], parts, by_dataset)


def _check_distinct(request: TrainRequest) -> None:
    if request.test_dataset in request.training_datasets:
        which = "a" if request.datasets else "the"
        reason = f"it is {which} training data set; leave it out, and test rows are taken from that"
        raise InvalidInput("same_dataset", reason).at("test_dataset")
    first_field = dict[str, str]()
    for field, dataset_id in request.datasets_by_field.items():
        if (first := first_field.setdefault(dataset_id, field)) != field:
            raise InvalidInput("same_dataset", f"it is {first} again; name it once").at(field)


def read_training_inputs(
    session: Session, dataset_ids: list[str], test_dataset: str | None
) -> list[RowInput]:
    """In the order of a plan's rows."""
    named = filter(None, [*dataset_ids, test_dataset])
    return [row for dataset_id in named for row in read_inputs(session, dataset_id)]


def count_training_rows(session: Session, request: TrainRequest) -> int:
    named = request.datasets_by_field.items()
    return sum(get(session, dataset_id, field).num_rows or 0 for field, dataset_id in named)


def stream_facts(database: Database, dataset_id: str) -> Iterator[RowFacts]:
    position = 0
    while True:
        page = _facts_of(dataset_id).where(RowRecord.position >= position).limit(_FACTS_AT_ONCE)
        with database() as session:
            facts = list(_within_tags(session, page))
            get(session, dataset_id)
        if not facts:
            return
        yield from facts
        position += len(facts)


def _within_tags(session: Session, page: Select[*tuple[Any, ...]]) -> Iterator[RowFacts]:
    """A page of rows with many tags ends early."""
    room = _TAGS_AT_ONCE
    with session.execute(page.execution_options(yield_per=256)) as rows:
        for row in rows:
            yield (facts := RowFacts(*row))
            if (room := room - len(facts.tags or ())) < 0:
                return


def stream_lengths(session: Session, dataset_id: str) -> Iterator[int]:
    """Each row's characters. A conversation's are those of its JSON, which are more."""
    length = func.length(func.coalesce(RowRecord.text, RowRecord.messages.cast(Text)))
    query = select(length).where(RowRecord.dataset_id == dataset_id).order_by(RowRecord.position)
    with session.scalars(query.execution_options(yield_per=_FACTS_AT_ONCE)) as lengths:
        yield from lengths


def _facts_of(dataset_id: str) -> Select[*tuple[Any, ...]]:
    columns = (RowRecord.label, RowRecord.split, RowRecord.group, RowRecord.fingerprint)
    is_conversation, has_span = RowRecord.text.is_(None), RowRecord.span.is_not(None)
    of_a_project = RowRecord.weight, RowRecord.project_row
    query = select(*columns, is_conversation, has_span, RowRecord.labels, *of_a_project)
    query = query.add_columns(RowRecord.tags)
    query = query.where(RowRecord.dataset_id == dataset_id)
    return query.order_by(RowRecord.position)


def read_inputs(session: Session, dataset_id: str, field: str | None = None) -> list[RowInput]:
    return read_range(session, dataset_id, 0, get(session, dataset_id, field).num_rows or 0)


def read_range(session: Session, dataset_id: str, position: int, size: int) -> list[RowInput]:
    columns = (RowRecord.id, RowRecord.text, RowRecord.messages, RowRecord.span)
    query = select(*columns).filter_by(dataset_id=dataset_id)
    query = query.where(RowRecord.position.between(position, position + size - 1))
    rows = session.execute(query.order_by(RowRecord.position)).all()
    if len(rows) < size:
        raise not_found(dataset_id)
    return [
        RowInput(own, text or cast(Content, messages), TextSpan(**span) if span else None)
        for own, text, messages, span in rows
    ]


def read_labels(session: Session, dataset_id: str, positions: Sequence[int]) -> list[Truth | None]:
    query = select(RowRecord.label, RowRecord.labels).filter_by(dataset_id=dataset_id)
    query = query.where(RowRecord.position.in_(positions)).order_by(RowRecord.position)
    labels = [truth_of(*row) for row in session.execute(query)]
    if len(labels) < len(positions):
        raise not_found(dataset_id)
    return labels


def read_known(session: Session, dataset_id: str, positions: Sequence[int]) -> list[Known]:
    query = select(RowRecord.label, RowRecord.labels, RowRecord.tags)
    query = query.filter_by(dataset_id=dataset_id).where(RowRecord.position.in_(positions))
    rows = session.execute(query.order_by(RowRecord.position)).all()
    if len(rows) < len(positions):
        raise not_found(dataset_id)
    return [Known(truth_of(row.label, row.labels), row.tags) for row in rows]


def read_whole(session: Session, dataset_id: str, positions: Sequence[int]) -> Sequence[RowRecord]:
    query = select(RowRecord).filter_by(dataset_id=dataset_id).order_by(RowRecord.position)
    rows = session.scalars(query.where(RowRecord.position.in_(positions))).all()
    if len(rows) < len(positions):
        raise not_found(dataset_id)
    return rows


def has_any(session: Session, dataset_ids: Sequence[str], field: str) -> bool:
    """Whether some row has a value in that field."""
    rows = select(RowRecord.position).where(RowRecord.dataset_id.in_(dataset_ids))
    return session.scalar(rows.where(getattr(RowRecord, field).is_not(None)).limit(1)) is not None


def has_tags(session: Session, dataset_ids: Sequence[str]) -> bool:
    """From their summaries, since finding no tags among the rows would read them all."""
    records = (find(session, dataset_id) for dataset_id in dataset_ids)
    return any(record.labels.get("tagging") for record in records if record)


def count_only_tagged(session: Session, dataset_ids: Sequence[str]) -> int:
    """The rows that have some tag, and no label."""
    rows = select(func.count()).where(RowRecord.dataset_id.in_(dataset_ids))
    rows = rows.where(RowRecord.label.is_(None), RowRecord.labels.is_(None))
    return session.scalar(rows.where(RowRecord.tags.cast(Text) != "[]")) or 0


def count_shared(
    session: Session, dataset_ids: Sequence[str], others: list[str], by: Shared
) -> int:
    """How many rows of the data sets have a text, or a group, that stands in the others."""
    column = getattr(RowRecord, by)
    theirs = select(column).where(RowRecord.dataset_id.in_(others))
    ours = select(func.count()).where(RowRecord.dataset_id.in_(dataset_ids))
    return session.scalar(ours.where(column.in_(theirs))) or 0


def label_warnings(session: Session, part: Part) -> list[Notice]:
    """Those found when the data set was stored."""
    stored = map(Notice.model_validate, get(session, part.id, part.field).warnings)
    return [notice for notice in stored if notice.code in _OF_LABELS]
