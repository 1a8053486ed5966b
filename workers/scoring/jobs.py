"""A scoring job: chunks of rows through the scorer, and then an evaluation against their labels."""

import json
from array import array
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, combinations

import numpy as np

from probeserve import types
from probeserve.errors import quote
from probeserve.notices import Summary
from schemas.base import Notice
from schemas.batches import Failure, ScoreItem
from schemas.calibration_jobs import CalibrateRequest
from schemas.probes import ProbeCard
from schemas.scoring_jobs import CheckedProbe, RowResult, ScoreJobRequest, ScoreJobResult
from store import datasets, jobs, probes, results
from store.database import Database
from store.datasets import RowFacts
from store.planning.clusters import Links
from store.tasks import Claim
from workers.evaluation.bootstrap import Measured, compare, measure
from workers.evaluation.metrics import Flags, Predictions
from workers.evaluation.verdicts import few_groups
from workers.scoring.scorer import Scorer

Checkpoint = Callable[[], None]
_OVERLAPS: list[tuple[datasets.Shared, str, str]] = [
    ("fingerprint", "training_overlap", "also stand in"),
    ("group", "group_overlap", "share a group with rows of"),
]


def scoring_of(claim: Claim) -> ScoreJobRequest:
    if claim.job_kind == CalibrateRequest.kind:
        return CalibrateRequest.model_validate(claim.request).as_scoring()
    return ScoreJobRequest.model_validate(claim.request)


def scored_rows(database: Database, claim: Claim) -> Iterator[tuple[types.RowResult, RowFacts]]:
    lines = chain.from_iterable(results.read_lines(database, claim.task.job_id))
    by_dataset = (datasets.stream_facts(database, d) for d in scoring_of(claim).datasets)
    return zip(map(json.loads, lines), chain.from_iterable(by_dataset), strict=True)


def score_chunk(database: Database, scorer: Scorer, claim: Claim, checkpoint: Checkpoint) -> str:
    """One line of JSON for each row."""
    request, chunk = scoring_of(claim), claim.chunk
    with database() as session:
        targets = jobs.resolved(session, claim.task.job_id)
        rows = datasets.read_range(session, chunk.dataset_id, chunk.position, chunk.size)
    ids = list(dict.fromkeys(targets[name] for name in request.probes))
    items = [ScoreItem(probes=ids, content=c, overflow=request.overflow) for _, c in rows]
    outcomes, lines = scorer.score_rows(items, checkpoint), []
    for index, ((row_id, _), outcome) in enumerate(zip(rows, outcomes, strict=True), chunk.start):
        if isinstance(outcome, Failure):
            result = RowResult(index=index, id=row_id, error=outcome.error)
        else:
            result = RowResult(index=index, id=row_id, **dict(outcome))
            result.predictions = {
                name: outcome.predictions[targets[name]] for name in request.probes
            }
        lines.append(result.model_dump_json(exclude_none=True))
    return "\n".join(lines)


class _Tally:
    """One probe's predictions on the rows whose label it knows. Arrays, for millions of rows."""

    def __init__(self, card: ProbeCard) -> None:
        self.card, self._head, self.unknown = card, card.head, Counter[str]()
        self.rows, self._targets, self._outputs = array("q"), array("d"), array("d")
        self._flagged, self._links = array("b"), Links()

    def add(self, index: int, row: RowFacts, prediction: types.Prediction) -> None:
        target = self._head.target(label := str(row.label))
        if target is None:
            self.unknown[label if len(self.unknown) < 10 else next(iter(self.unknown))] += 1
            return
        self.rows.append(index)
        self._links.add(row)
        self._targets.append(target)
        self._outputs.extend(self._head.read(prediction))
        self._flagged.append(prediction.get("flagged", False))

    def measure(self, checkpoint: Checkpoint) -> Measured:
        head, flags = self._head, None
        outputs = np.array(self._outputs).reshape(len(self.rows), -1)
        if threshold := self.card.threshold:
            flags = Flags(head.labels.index(threshold.label), np.array(self._flagged, dtype=bool))
        predictions = Predictions(head, np.array(self._targets), outputs, flags)
        return measure([predictions], self._links.clusters(), checkpoint)


def conclude(
    database: Database, claim: Claim, checkpoint: Checkpoint
) -> tuple[ScoreJobResult, list[Notice]]:
    request, job_id = ScoreJobRequest.model_validate(claim.request), claim.task.job_id
    with database() as session:
        targets = jobs.resolved(session, job_id)
        names = {targets[name]: name for name in request.probes}
        tallies = [_Tally(probes.get_card(session, probe_id)) for probe_id in names]
    num_rows = num_errors = 0
    noted = Summary("row {}".format)
    for row, fact in scored_rows(database, claim):
        checkpoint()
        num_rows, num_errors = num_rows + 1, num_errors + ("error" in row)
        noted.add(row["index"], row.get("warnings", []))
        if "predictions" in row and fact.label is not None:
            for tally in tallies:
                tally.add(row["index"], fact, row["predictions"][names[tally.card.id]])

    measured = {tally: tally.measure(checkpoint) for tally in tallies if tally.rows}
    comparisons = [
        found
        for a, b in combinations(measured, 2)
        if a.rows == b.rows and a.card.head == b.card.head
        for metric in measured[a].draws
        if (found := compare(a.card.id, measured[a], b.card.id, measured[b], metric))
    ]
    checked = [
        CheckedProbe(id=t.card.id, test=measured[t].evaluation if t.rows else None) for t in tallies
    ]
    result = ScoreJobResult(
        num_rows=num_rows, num_errors=num_errors, probes=checked, comparisons=comparisons
    )
    warnings = list(_warnings(database, request, tallies, num_errors))
    warnings += map(Notice.model_validate, noted)
    if measured:
        warnings += few_groups(next(iter(measured.values())).evaluation)
    return result, warnings


def _warnings(
    database: Database, request: ScoreJobRequest, tallies: list[_Tally], num_errors: int
) -> Iterator[Notice]:
    if num_errors:
        yield Notice(code="row_errors", message=f"{num_errors} rows have an error and no score")
    for tally in tallies:
        if tally.unknown:
            yield Notice(
                code="unknown_labels",
                message=f"{tally.unknown.total()} rows have labels that {tally.card.id} does not "
                f"know, such as {quote(list(tally.unknown))}, and are left out of its `test`",
            )
        trained_on = tally.card.dataset
        for by, code, fact in _OVERLAPS if tally.rows else ():
            with database() as session:
                seen = datasets.count_shared(session, request.datasets, trained_on, by)
            if seen:
                yield Notice(
                    code=code,
                    message=f"{seen} rows {fact} {trained_on}, which {tally.card.id} "
                    "was trained on, so its `test` may flatter it",
                )
