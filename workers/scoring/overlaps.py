"""Warnings that a job's rows are not new to a probe, or are not a fair sample."""

from collections.abc import Iterator, Sequence

from schemas.base import Notice, notice
from schemas.probes import ProbeCard
from store import datasets
from store.database import Database
from store.projects import sources

_WORDS: dict[datasets.Shared, tuple[str, str]] = {
    "fingerprint": ("training_overlap", "are also in"),
    "group": ("group_overlap", "share a group with rows of"),
}


def overlap_warnings(
    database: Database, dataset_ids: Sequence[str], card: ProbeCard, effect: str
) -> Iterator[Notice]:
    """`effect` says what such rows would do to the job's result."""
    own = card.training_datasets
    source = f"{'a' if len(own) > 1 else 'the'} data set that {card.id} was trained on"
    with database() as session:
        counts = {by: datasets.count_shared(session, dataset_ids, own, by) for by in _WORDS}
        # Afterwards, in case one goes in between.
        is_here = all(datasets.find(session, dataset) for dataset in own)
    for by, (code, fact) in _WORDS.items():
        if counts[by]:
            yield notice(code, f"{counts[by]} rows {fact} {source}, so {effect}")
    if not is_here:
        fact = f"{source} is not here, so the rows could not be checked against it"
        yield notice("overlap_unchecked", f"{fact}; if it had some of them, {effect}")


def choice_warnings(database: Database, dataset_ids: Sequence[str]) -> Iterator[Notice]:
    """Only training weighs a project's rows."""
    with database() as session:
        found = [datasets.get(session, one) for one in dataset_ids]
    effect = "so this job's rates and thresholds do not hold for ordinary traffic"
    if chosen := [one.id for one in found if one.project]:
        fact = f"a project chose most rows of {chosen[0]} for being hard"
        yield notice("chosen_rows", f"{fact}, {effect}")
    elif logged := [one.id for one in found if datasets.is_log_copy(one)]:
        fact = f"{logged[0]} is from a guard's log; unless the guard kept every text"
        yield notice("chosen_rows", f"{fact}, too many of its rows are flagged ones, {effect}")


def pool_warnings(database: Database, dataset_ids: Sequence[str]) -> Iterator[Notice]:
    """For a job that takes unlabelled rows for negatives."""
    with database() as session:
        found = sources.first_pool_among(session, dataset_ids)
        num_tagged = datasets.count_only_tagged(session, dataset_ids)
    if num_tagged:
        effect = "this job does not read tags, and counts those rows as negatives"
        yield notice("tags_ignored", f"{num_tagged} rows have tags and no label; {effect}")
    if found:
        fact = f"{found.dataset_id} is the pool of {found.project_id}, so it may hold positives"
        effect = "this job does not see the project's labels, and counts those rows as negatives"
        yield notice("pool_as_negatives", f"{fact}; {effect}")
