"""A project's labels as a data set, whose rows say how much of the pool each stands for."""

from collections.abc import Iterator

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from labelling.pool import Pool
from labelling.sampling import MIN_RANDOM_ROWS
from probeserve.errors import InvalidInput, quote
from probeserve.labels import applying
from schemas.base import Notice, notice
from schemas.datasets import Dataset
from schemas.settings import Settings
from store import datasets
from store.database import Database
from store.dataset_writer import writing
from store.projects import rankings, records, sources
from store.rows import StoredRow, stored_truth
from store.tables import DatasetRecord, InputRecord, RowRecord

_COPIED = ("id", "text", "messages", "span", "group", "fingerprint", "line", "kept")


def write(database: Database, settings: Settings, project_id: str, pool: Pool) -> Dataset:
    state = rankings.read_state(database, project_id)
    if not state.truths:
        raise InvalidInput("too_few_rows", "the project has no labels yet")
    by_text = state.ranking(pool).weights
    weights = {}
    if by_text is not None:
        weights = dict(zip(state.latest_by_text(pool).values(), by_text.tolist(), strict=True))

    name = f"labels of {state.definition.name or project_id}"[:256]
    with database() as session:
        own = [datasets.get(session, one) for one in state.definition.datasets]
    guards = sorted({guard for one in own for guard in one.guards or ()})
    with writing(database, settings, name, project=project_id, guards=guards) as writer:
        unread = []
        for page in sources.in_pages(sorted(state.truths)):
            with database() as session:
                rows = sources.read_rows(session, project_id, page)
                records.get(session, project_id)  # it may have been deleted meanwhile
            unread += [row for row in page if not (pool.is_usable[row] or _is_test(rows[row]))]
            batch = [
                _copied(rows[row])
                | stored_truth(state.truths[row])
                | {"weight": weights.get(row), "project_row": row}
                for row in page
                if row not in unread
            ]
            if batch:
                writer.add(batch)
        return writer.finish(
            [*_warnings(state, pool, bool(weights), unread), *rankings.skip_warnings(state)]
        )


def remove_if_unused(session: Session, dataset_id: str) -> None:
    """After the job that it was made for has been refused."""
    is_used = select(InputRecord.job_id).filter_by(target=dataset_id).exists()
    session.execute(delete(DatasetRecord).filter_by(id=dataset_id).where(~is_used))


def _is_test(row: RowRecord) -> bool:
    return row.split == "test"


def _copied(row: RowRecord) -> StoredRow:
    """Labels are too dear to hold any out, and a test on chosen rows would mislead."""
    split = "test" if _is_test(row) else "train"
    return {name: getattr(row, name) for name in _COPIED} | {"split": split}


def _warnings(
    state: rankings.State, pool: Pool, has_weights: bool, unread: list[int]
) -> Iterator[Notice]:
    seen = {label for truth in state.truths.values() for label in applying(truth)}
    if unseen := [label for label in state.definition.labels if label not in seen]:
        fact = f"no row of the project is labelled {quote(unseen)}"
        yield notice("labels_unseen", f"{fact}, so its labels cannot teach that")
    if pool.stands_for_nothing:
        fact = "the guard kept no sample of its unflagged texts"
        effect = "so this probe's threshold, probabilities and figures do not hold for its traffic"
        advice = "calibrate it on a fair sample before it blocks anything"
        yield notice(datasets.UNFLAGGED_NOT_KEPT, f"{fact}, {effect}; {advice}")
    elif not has_weights:
        fact = f"fewer than {MIN_RANDOM_ROWS} random rows of the pool are labelled"
        effect = "so thresholds, probabilities and figures do not hold for the pool; label more"
        yield notice("too_few_random_rows", f"{fact}, {effect}")
    if unread:
        fact = f"{len(unread)} labelled rows could not be read, and are left out"
        yield notice("labels_unread", f"{fact}: rows {quote(unread)}")
