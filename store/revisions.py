"""A data set made from another, with some rows added, relabelled or removed."""

from collections.abc import Callable, Iterator

from probeserve.errors import InvalidInput, quote
from schemas.datasets import Dataset, Revision
from schemas.rows import truth_of
from schemas.settings import Settings
from store import datasets
from store.database import Database
from store.dataset_writer import writing
from store.rows import StoredRow, in_batches, stored_truth
from store.tables import RowRecord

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
    with writing(database, settings, revision.name or parent.name, parent.id) as writer:
        for source in (_kept(database, parent.id, count, revision), in_batches(revision.add)):
            for batch in filter(None, source):
                check_stop()
                writer.add(batch)
        return writer.finish()


def _check(revision: Revision, count: int) -> None:
    if not (revision.add or revision.relabel or revision.remove):
        raise InvalidInput("revision_empty", "give rows to add, relabel or remove")
    for field, named in (("relabel", revision.relabel), ("remove", revision.remove)):
        if unknown := [at for at in named if at >= count]:
            reason = f"the data set has rows 0 to {count - 1}; received {quote(unknown)}"
            raise InvalidInput("row_unknown", reason).at(field)
    if both := sorted(revision.relabel.keys() & revision.remove):
        reason = f"rows {quote(both)} are also to be removed"
        raise InvalidInput("revision_conflicts", reason).at("relabel")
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
        yield [_relabelled(record, revision) for record in records]


def _relabelled(record: RowRecord, revision: Revision) -> StoredRow:
    truth = revision.relabel.get(record.position, truth_of(record.label, record.labels))
    return {name: getattr(record, name) for name in _COLUMNS} | stored_truth(truth)
