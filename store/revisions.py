"""A data set made from another, with some rows added, corrected or removed."""

import itertools
from collections.abc import Callable, Iterator
from typing import cast

from probeserve.errors import InvalidInput, quote
from probeserve.shapes.reading import Reading
from probeserve.tags.boundaries import cuts_a_word
from probeserve.tags.checks import checked_tags
from probeserve.tags.strings import Place, strings_in
from probeserve.types import Message, Tag
from schemas.base import Notice, notice
from schemas.datasets import Dataset, Revision, Row, RowOmissions, plain_tags
from schemas.rows import LineageEntry, RowFacts, truth_of
from schemas.settings import Settings
from schemas.texts import fingerprint
from store import datasets, lineages
from store.database import Database
from store.dataset_writer import writing
from store.rows import StoredRow, in_batches, stored_truth
from store.tables import DatasetRecord, RowRecord

_ROWS_AT_ONCE = 256  # each may be a megabyte
_COLUMNS = RowRecord.__table__.columns.keys()


def revise(
    database: Database,
    settings: Settings,
    parent_id: str,
    revision: Revision,
    check_stop: Callable[[], None],
) -> Dataset:
    with database() as session:
        parent = datasets.get(session, parent_id)
    _check(revision, count := parent.num_rows or 0)
    for at, row in enumerate(revision.add):
        settings.check_length(row.content, f"add[{at}]")
    with writing(
        database, settings, revision.name or parent.name, parent.id, parent.project, parent.guards
    ) as writer:
        first_cut = None
        for kept in filter(None, _kept(database, parent.id, count, revision)):
            check_stop()
            first_cut = first_cut or next(_cut_words(kept, revision), None)
            writer.add(kept)
        for added in filter(None, in_batches(revision.add)):
            check_stop()
            writer.add(added)
        warnings = _extend_lineage(database, settings, parent, writer.id, revision, check_stop)
        warnings += [first_cut] if first_cut else []
        return writer.finish([*RowOmissions(revision.add).notices(), *warnings])


def _check(revision: Revision, count: int) -> None:
    if not (revision.add or revision.relabel or revision.retag or revision.remove):
        raise InvalidInput("revision_empty", "give rows to add, relabel, retag or remove")
    corrected = {"relabel": list(revision.relabel), "retag": list(revision.retag)}
    for field, named in (corrected | {"remove": revision.remove}).items():
        if unknown := [at for at in named if at >= count]:
            reason = f"the data set has rows 0 to {count - 1}; received {quote(unknown)}"
            raise InvalidInput("row_unknown", reason).at(field)
    for field, named in corrected.items():
        if both := sorted(set(named).intersection(revision.remove)):
            reason = f"rows {quote(both)} are also to be removed"
            raise InvalidInput("revision_conflicts", reason).at(field)
    if len(set(revision.remove)) == count and not revision.add:
        raise InvalidInput("no_rows", "removing these would leave no rows").at("remove")


def _kept(
    database: Database, parent_id: str, count: int, revision: Revision
) -> Iterator[list[StoredRow]]:
    removed = set(revision.remove)
    for start in range(0, count, _ROWS_AT_ONCE):
        wanted = [at for at in range(start, min(start + _ROWS_AT_ONCE, count)) if at not in removed]
        with database() as session:
            records = datasets.read_whole(session, parent_id, wanted)
        yield [_corrected(record, revision) for record in records]


def _corrected(record: RowRecord, revision: Revision) -> StoredRow:
    truth = revision.relabel.get(record.position, truth_of(record.label, record.labels))
    row = {name: getattr(record, name) for name in _COLUMNS} | stored_truth(truth)
    if record.position in revision.retag:
        row["tags"] = _checked(record, plain_tags(revision.retag[record.position]))
    return row


def _checked(record: RowRecord, tags: list[Tag] | None) -> list[Tag] | None:
    try:
        return tags and checked_tags(
            Reading(record.text or cast(list[Message], record.messages)), tags
        )
    except InvalidInput as error:
        raise error.at(f"retag.{record.position}") from None


def _cut_words(kept: list[StoredRow], revision: Revision) -> Iterator[Notice]:
    """Offsets that were typed, or copied from a tool that counts otherwise, are easily off."""
    for row in (row for row in kept if row["position"] in revision.retag):
        at, strings = row["position"], strings_in(row["text"] or row["messages"])
        for tag in row["tags"] or ():
            text, start, end = strings[Place.of(tag)].text, tag["start"], tag["end"]
            if cuts_a_word(text, (start, end)):
                fact = f"a new tag of row {at} covers {quote(text[start:end])}, which cuts a word"
                yield notice("tags_inside_words", f"{fact}; offsets count code points")


def _extend_lineage(
    database: Database,
    settings: Settings,
    parent: DatasetRecord,
    dataset_id: str,
    revision: Revision,
    check_stop: Callable[[], None],
) -> list[Notice]:
    """Each training job reads all of a lineage, so one that grows too long is dropped."""
    with database() as session:
        num_stored = lineages.size(session, parent.id)
    size, limit = (
        (num_stored or parent.num_rows or 0) + len(revision.add),
        settings.max_training_rows,
    )
    if size > 2 * limit:
        fact = f"with the rows that were ever removed there are {size}, over twice the {limit}"
        return [notice("split_afresh", f"{fact} that a job can train on, so all are split afresh")]

    def entries() -> Iterator[LineageEntry]:
        as_first = map(LineageEntry, datasets.stream_facts(database, parent.id))
        removed, positions, generation = set(revision.remove), itertools.count(), 0
        for entry in lineages.stream(database, parent.id) if num_stored else as_first:
            check_stop()
            generation = entry.generation
            yield _revised(entry, next(positions), removed, revision) if entry.is_kept else entry
        yield from (LineageEntry(_facts_of(row), generation + 1) for row in revision.add)

    lineages.write(database, dataset_id, entries())
    with database() as session:
        datasets.get(session, parent.id)  # a deletion midway must not pass for the end
    return []


def _revised(entry: LineageEntry, at: int, removed: set[int], revision: Revision) -> LineageEntry:
    """A row takes a label, or tags, only if it has had none: no job can have learned them yet."""
    if at in removed:
        return entry._replace(is_kept=False)
    facts = entry.facts
    if at in revision.relabel and facts.truth is None:
        facts = facts._replace(**stored_truth(revision.relabel[at]))
    if at in revision.retag and facts.tags is None:
        facts = facts._replace(tags=plain_tags(revision.retag[at]))
    return entry._replace(facts=facts)


def _facts_of(row: Row) -> RowFacts:
    facts = RowFacts(row.label, row.split, row.group, fingerprint(row.content))
    return facts._replace(labels=row.labels, tags=plain_tags(row.tags))
