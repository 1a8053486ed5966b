"""A chunk of a job's rows through the scorer, and the stored rows read back."""

import json
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

from probeserve import types
from probeserve.types import OnError
from schemas.batches import Failure, ScoreItem
from schemas.rows import RowFacts
from schemas.scoring_jobs import RowResult, ScoreJobRequest
from store import datasets, jobs, results
from workers.scoring.work import ReadChunk, Work


def score_chunk(
    work: Work, request: ScoreJobRequest, on_error: OnError = "fail"
) -> tuple[list[RowResult], int]:
    """Each row's result, and how many of their tokens were cached."""
    chunk = work.claim.chunk
    with work.database() as session:
        targets = jobs.resolved(session, work.claim.task.job_id)
        rows = datasets.read_range(session, chunk.dataset_id, chunk.position, chunk.size)
    ids = list(dict.fromkeys(targets[name] for name in request.probes))
    item = partial(ScoreItem, probes=ids, overflow=request.overflow, roles=request.roles)
    items = [item(content=row.content, span=row.span, on_error=on_error) for row in rows]
    outcomes, num_cached_tokens = work.scorer.score_rows(items, work.check_stop, work.disk)
    found = []
    for index, (row, outcome) in enumerate(zip(rows, outcomes, strict=True), chunk.start):
        if isinstance(outcome, Failure):
            result = RowResult(index=index, id=row.id, error=outcome.error)
        else:
            result = RowResult(index=index, id=row.id, **dict(outcome))
            by_id = outcome.predictions
            result.predictions = {name: by_id[targets[name]] for name in request.probes}
        found.append(result)
    return found, num_cached_tokens


def as_chunk(rows: Iterable[RowResult], num_cached_tokens: int) -> ReadChunk:
    lines = (row.model_dump_json(exclude_none=True) for row in rows)
    return ReadChunk("\n".join(lines), num_cached_tokens)


def scored_rows(work: Work, dataset_ids: list[str]) -> Iterator[tuple[types.RowResult, RowFacts]]:
    lines = chain.from_iterable(results.read_lines(work.database, work.claim.task.job_id))
    by_dataset = (datasets.stream_facts(work.database, dataset) for dataset in dataset_ids)
    for line, facts in zip(lines, chain.from_iterable(by_dataset), strict=True):
        work.check_stop()
        yield json.loads(line), facts
