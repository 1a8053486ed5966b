"""A copy of the texts in a guard's log, as a data set whose rows stand for all of its checks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Text, cast, func, select, update
from sqlalchemy.orm import Session

from probeserve.errors import InvalidInput, listed, quote
from schemas.base import Notice, notice
from schemas.decisions import Outcome
from schemas.projects import Definition
from schemas.settings import Settings
from schemas.texts import Content, fingerprint
from store import datasets
from store.columns import first_id_at, time_of, utc_now
from store.database import Database
from store.dataset_writer import writing
from store.guards import decisions, records
from store.projects.conversations import Groups, roles_read
from store.projects.coverage import Coverage
from store.projects.creation import Source
from store.projects.decision_labels import GivenLabels, content_of
from store.rows import StoredRow
from store.tables import DatasetRecord, DecisionRecord, GuardRecord, RowRecord, SourceRecord

_ROWS_AT_ONCE, _SIZES_AT_ONCE = 256, 5000  # a row may be a megabyte
_HAS_TEXT = DecisionRecord.text.is_not(None) | DecisionRecord.messages.is_not(None)
_SIZE = func.length(func.coalesce(DecisionRecord.text, cast(DecisionRecord.messages, Text)))
_SCORES = cast(DecisionRecord.scores, Text)
# The first test is the quick one. A label that was taken back is null.
_IS_LABELLED = _SCORES.contains("given_label") & _SCORES.regexp_match('"given_label": ?[^n ]')


class Room(NamedTuple):
    rows: int
    labels: int


def take(
    database: Database, settings: Settings, definition: Definition, alias: str | None, room: Room
) -> tuple[Source, list[Notice]]:
    """Oldest first. Each row's id is its decision's. `alias` is the probe as it was named."""
    assert definition.guard
    with database() as session:
        guard = records.get(session, definition.guard)
    is_ours, oldest = DecisionRecord.guard_id == guard.id, decisions.oldest_kept(guard)
    is_ours &= DecisionRecord.id < first_id_at(decisions.ID_PREFIX, utc_now())
    is_unexpired = is_ours & (DecisionRecord.id >= oldest)
    most_rows = min(room.rows, settings.max_dataset_rows)
    first = _first_that_fits(database, is_unexpired, most_rows, settings.max_unpacked_mb << 20)
    in_period = is_ours & (DecisionRecord.id >= (first or oldest))
    with database() as session:
        coverage = Coverage(session, guard.id, in_period, first or oldest)
        given = GivenLabels(session, definition, alias, room.labels)

    groups, outcomes, num_unread, num_labelled = Groups(), dict[str, Outcome](), 0, 0
    num_masked = 0
    with writing(database, settings, f"log of {guard.name}", guards=[guard.name]) as writer:
        for page in _with_texts(database, in_period):
            batch: list[StoredRow] = []
            for record in page:
                content = content_of(record)
                group = groups.add(content)  # first, since an unread row may link two others
                if not roles_read(content, definition.roles):
                    num_unread += 1
                    continue
                if not (outcome := outcomes.get(record.outcome_id)):
                    outcome = outcomes[record.outcome_id] = decisions.outcome_of(record)
                given.add(writer.num_rows + len(batch), record, outcome)
                num_labelled += any(one.get("given_label") is not None for one in record.scores)
                num_masked += "is_masked" in record.details
                weight = coverage.weigh(outcome, record.sampling_rate)
                batch.append(_as_row(record, content) | {"group": group, "weight": weight})
            if batch:
                writer.add(batch)
        if not writer.num_rows:
            raise _nothing_to_label(guard, definition, num_unread).at("guard")
        if not coverage.is_fair:
            with database.begin() as session:
                session.execute(update(RowRecord).filter_by(dataset_id=writer.id).values(weight=0))
        with database() as session:
            has_chats = datasets.has_any(session, [writer.id], "messages")
            all_labelled = session.scalar(select(func.count()).where(is_unexpired, _IS_LABELLED))
        of_rows = [*_warnings(writer.id, definition, first, num_unread), *coverage.warnings()]
        of_rows += _masked_warnings(num_masked)
        writer.finish(of_rows)
    source = Source(writer.id, writer.num_rows, given.by_position, has_chats, is_traffic=True)
    return source, [*of_rows, *given.warnings(max((all_labelled or 0) - num_labelled, 0))]


def copy_warnings(session: Session, guard: str) -> Iterator[Notice]:
    """One for each data set with any of its texts.

    A copy has no metadata, and its decision may have expired, so none of them can be ruled out.
    """
    query = (
        select(DatasetRecord.id, DatasetRecord.guards, SourceRecord.project_id)
        .outerjoin(SourceRecord)
        .where(DatasetRecord.guards.is_not(None))
        .order_by(DatasetRecord.id, SourceRecord.project_id)
    )
    users: dict[str, list[str | None]] = defaultdict(list)
    for dataset_id, guards, project_id in session.execute(query):
        if guard in (guards or ()):
            users[dataset_id].append(project_id)
    for dataset_id, projects in users.items():
        fact = f"{dataset_id} still holds copies of this guard's texts, which may include these"
        names = " and ".join(filter(None, projects))
        first = f"{names}, and then the data set if it remains" if names else "the data set"
        yield notice("copies_remain", f"{fact}; to erase them, delete {first}")


def _first_that_fits(
    database: Database, wanted: ColumnElement[bool], most_rows: int, most_chars: int
) -> str | None:
    """The id of the oldest decision to copy, or None if all fit."""
    newest = select(DecisionRecord.id, _SIZE).where(wanted, _HAS_TEXT)
    page = newest = newest.order_by(DecisionRecord.id.desc()).limit(_SIZES_AT_ONCE)
    first = None
    while True:
        with database() as session:
            if not (found := session.execute(page).all()):
                return None
        for decision_id, size in found:
            most_rows, most_chars = most_rows - 1, most_chars - size
            if first and min(most_rows, most_chars) < 0:
                return first
            first = decision_id
        page = newest.where(DecisionRecord.id < first)


def _with_texts(
    database: Database, wanted: ColumnElement[bool]
) -> Iterator[Sequence[DecisionRecord]]:
    query = select(DecisionRecord).where(wanted, _HAS_TEXT).order_by(DecisionRecord.id)
    page = query = query.limit(_ROWS_AT_ONCE)
    while True:
        with database() as session:
            if not (found := session.scalars(page).all()):
                return
        yield found
        page = query.where(DecisionRecord.id > found[-1].id)


def _as_row(record: DecisionRecord, content: Content) -> StoredRow:
    copied = {name: getattr(record, name) for name in ("id", "text", "messages")}
    return copied | {"fingerprint": fingerprint(content)}


def _nothing_to_label(guard: GuardRecord, definition: Definition, num_unread: int) -> InvalidInput:
    name = quote(guard.name)
    if num_unread:
        fact = f"none of the {num_unread} texts that {name} has kept"
        return InvalidInput(
            "no_rows", f"{fact} has a turn of the roles {listed(definition.roles or ())}"
        )
    if records.policy_of(guard).log.texts == "none":
        way_on = 'set its `log.texts` to "flagged" with a `log.sample`, or to "all"'
        reason = f"{name} keeps no texts; {way_on}, and let it check some traffic"
        return InvalidInput("texts_not_kept", reason)
    return InvalidInput("no_rows", f"the log of {name} has no text yet, or all have expired")


def _masked_warnings(count: int) -> Iterator[Notice]:
    if count:
        fact = f"{count} of the texts were kept masked, and the guard's probes read them unmasked"
        effect = "so scores and thresholds from these rows may not hold for its traffic"
        yield notice("texts_masked", f"{fact}, {effect}")


def _warnings(
    dataset_id: str, definition: Definition, first: str | None, num_unread: int
) -> Iterator[Notice]:
    fact = f"{dataset_id} is a copy of the guard's texts"
    effect = "it stays when their decisions expire or are deleted, until you delete the project"
    yield notice("texts_copied", f"{fact}; {effect}")
    if first:
        limits = "PROBESERVE_PROJECT_MEMORY_MB, _MAX_DATASET_ROWS or _MAX_UNPACKED_MB"
        fact = f"the log has more text than a project can take ({limits})"
        yield notice("log_cut", f"{fact}, so it starts at {time_of(first):%Y-%m-%d %H:%M:%S} UTC")
    if num_unread:
        roles = f" in a turn of the roles {listed(definition.roles)}" if definition.roles else ""
        fact = f"{num_unread} logged checks have no text{roles}"
        yield notice("checks_left_out", f"{fact}, so they are neither offered nor counted")
