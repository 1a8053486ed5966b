"""A comparison job: both probes on each chunk, and then a verdict on each data set."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import cast

from planning.comparisons import check_alias, labels_to_compare
from probeserve import types
from probeserve.errors import Conflict, listed
from probeserve.labels import Truth, applying
from probeserve.notices import Summary
from schemas.base import Notice, notice
from schemas.comparison_jobs import CompareRequest, CompareResult
from schemas.rows import RowFacts
from schemas.scoring_jobs import RowResult
from schemas.training_results import Promotion
from store import datasets, jobs, probes
from store.promotions import Offer
from workers.scoring.chunks import as_chunk, score_chunk, scored_rows
from workers.scoring.overlaps import choice_warnings, overlap_warnings, pool_warnings
from workers.scoring.paired_rows import DatasetRows, ProbePair
from workers.scoring.passing import is_better_at_equal_fpr, is_uncertain, judge_dataset, judge_job
from workers.scoring.work import Ending, ReadChunk, Work

_MOST_NAMED = 10


def read_chunk(work: Work) -> ReadChunk:
    request, chunk = CompareRequest.model_validate(work.claim.request), work.claim.chunk
    pair, positions = _pair(work, request), range(chunk.position, chunk.position + chunk.size)
    with work.database() as session:
        truths = datasets.read_labels(session, chunk.dataset_id, positions)
    rows, num_cached_tokens = score_chunk(work, request.as_scoring(), on_error="report")
    marked = (_marked(pair, row, truth) for row, truth in zip(rows, truths, strict=True))
    return as_chunk(marked, num_cached_tokens)


def _pair(work: Work, request: CompareRequest) -> ProbePair:
    with work.database() as session:
        targets = jobs.resolved(session, work.claim.task.job_id)
        cards = {n: probes.get_card(session, targets[n]) for n in (request.probe, request.against)}
    return ProbePair(cards, labels_to_compare(*cards.values()))


def _marked(pair: ProbePair, row: RowResult, truth: Truth | None) -> RowResult:
    """With what changed. If one probe alone cannot score it, the error's `field` says which."""
    if not row.predictions:
        return row
    by_field = zip(("probe", "against"), row.predictions.values(), strict=True)
    if errors := {field: found.error for field, found in by_field if found.error}:
        field, error = next(iter(errors.items()))
        error.field = field if len(errors) == 1 else None
        return RowResult(index=row.index, id=row.id, error=error)
    found = {name: cast(types.Prediction, one.as_dict()) for name, one in row.predictions.items()}
    row.changed = pair.changes(found, truth) or None
    return row


def conclude(work: Work) -> Ending:
    request = CompareRequest.model_validate(work.claim.request)
    pair = _pair(work, request)
    with work.database() as session:
        records = [datasets.get(session, dataset) for dataset in request.datasets]
    scored, noted, by_dataset = scored_rows(work, request.datasets), _Noted(pair), {}
    for record in records:
        rows = DatasetRows(pair)
        for row, facts in islice(scored, record.num_rows):
            rows.add(row, facts)
            noted.add(row, facts)
        by_dataset[record.id] = judge_dataset(request, rows, pair.labels, record.name)
    passed, reason = judge_job(by_dataset, pair.labels)
    ids = {"probe": pair.candidate.id, "against": pair.live.id}
    result = CompareResult(**ids, passed=passed, reason=reason, by_dataset=by_dataset)
    warnings = [*_of_probes(work, request, pair), *noted.warnings(), *_of_doubt(request, result)]
    warnings += choice_warnings(work.database, request.datasets)
    warnings += pool_warnings(work.database, request.datasets)
    return Ending(result, warnings, offer=_offer(work, request, result))


def _offer(work: Work, request: CompareRequest, result: CompareResult) -> Offer | None:
    if request.alias is None:
        return None
    with work.database() as session:
        job = jobs.get(session, work.claim.task.job_id)
    verdict = Promotion(moved=result.passed, reason=result.reason)
    try:  # it may have moved between the route's check and the job's being stored
        check_alias(request.alias, job.expected_probe, result.against)
    except Conflict as error:
        verdict = Promotion(moved=False, reason=error.reason)
    return Offer(request.alias, result.probe, job.expected_probe, verdict, since=job.created_at)


class _Noted:
    """What is said once for all the job's rows."""

    def __init__(self, pair: ProbePair) -> None:
        self._pair, self._counts = pair, Counter[str]()
        self._unknown, self._of_texts = set[str](), Summary("row {}".format)

    def add(self, row: types.RowResult, facts: RowFacts) -> None:
        self._counts.update(errors="error" in row, truncated=row.get("truncated", False))
        self._of_texts.add(row["index"], row.get("warnings", []))
        if len(self._unknown) <= _MOST_NAMED:
            self._unknown |= set(applying(facts.truth or [])) - self._pair.known

    def warnings(self) -> Iterator[Notice]:
        if count := self._counts["errors"]:
            yield notice("row_errors", f"{count} rows have an error, and are in no figure")
        if self._unknown:
            labels = listed(sorted(self._unknown))
            yield notice("unknown_labels", f"the rows have labels that neither probe has: {labels}")
        if count := self._counts["truncated"]:
            yield notice("truncated", f"{count} rows were cut for one probe or both")
        yield from map(Notice.model_validate, self._of_texts)


def _of_probes(work: Work, request: CompareRequest, pair: ProbePair) -> Iterator[Notice]:
    for card, role in ((pair.candidate, "the candidate"), (pair.live, "the live probe")):
        effect = f"{role} may look better than it is"
        yield from overlap_warnings(work.database, request.datasets, card, effect)
        if not card.all_thresholds:
            yield notice(
                "no_threshold", f"{role} has no threshold, so what it predicts is its flag"
            )


def _of_doubt(request: CompareRequest, result: CompareResult) -> Iterator[Notice]:
    narrow = [
        own.name or dataset
        for dataset, own in result.by_dataset.items()
        if own.passed and any(is_uncertain(request, one) for one in own.by_label.values())
    ]
    if narrow:
        fact = f"the candidate passes on {listed(narrow)}, but an interval reaches past a limit"
        yield notice("pass_uncertain", f"{fact}; more rows would settle it")
    compared = (one for own in result.by_dataset.values() for one in own.by_label.values())
    if any(is_better_at_equal_fpr(request, one) for one in compared):
        fact = "the live probe catches more only because it flags more negatives"
        yield notice("live_probe_flags_more", fact, types.Advice(option="equal_fpr", value=True))
