"""A scoring job: chunks of rows through the scorer, and then an evaluation against their labels."""

from collections.abc import Iterator
from itertools import combinations, product

from probeserve.advice import READ_WHOLE
from probeserve.notices import Summary
from schemas.base import Notice, notice
from schemas.probes import ProbeCard
from schemas.scoring_jobs import CheckedProbe, ScoreJobRequest, ScoreJobResult
from store import datasets, jobs, probes, results
from store.database import Database
from workers.evaluation.bootstrap import compare
from workers.evaluation.verdicts import few_groups
from workers.scoring.chunks import as_chunk, score_chunk, scored_rows
from workers.scoring.labelled import Labelled, LabelledPredictions
from workers.scoring.labelled_tags import LabelledTags
from workers.scoring.overlaps import choice_warnings, overlap_warnings
from workers.scoring.totals import Counting
from workers.scoring.work import Ending, ReadChunk, Work

_MOST_CELLS = 4096  # each is a bootstrap


def read_chunk(work: Work) -> ReadChunk:
    return as_chunk(*score_chunk(work, ScoreJobRequest.model_validate(work.claim.request)))


def conclude(work: Work) -> Ending:
    database, claim, check_stop = work.database, work.claim, work.check_stop
    request, job_id = ScoreJobRequest.model_validate(claim.request), claim.task.job_id
    with database() as session:
        targets = jobs.resolved(session, job_id)
        names = {targets[name]: name for name in request.probes}
        by_probe = [_labelled(probes.get_card(session, probe_id)) for probe_id in names]
        places = dict(datasets.places(session, request.datasets))
        num_cached_tokens = results.count_cached_tokens(session, job_id)
    num_rows = num_errors = num_truncated = 0
    noted = Summary("row {}".format)
    counting = {own: Counting(own.card.head) for own in by_probe}
    for row, fact in scored_rows(work, request.datasets):
        num_rows += 1
        num_errors += "error" in row
        num_truncated += row.get("truncated", False)
        noted.add(row["index"], row.get("warnings", []))
        if "predictions" in row:
            for own in by_probe:
                own.add(row["index"], fact, prediction := row["predictions"][names[own.card.id]])
                counting[own].add(prediction)

    measured = {own: own.measure(check_stop) for own in by_probe if own.rows}
    comparisons = [
        found
        for a, b in combinations(measured, 2)
        if a.is_comparable(b)
        for metric in measured[a].draws
        if (found := compare(a.card.id, measured[a], b.card.id, measured[b], metric))
    ]
    checked = {
        own: CheckedProbe(id=own.card.id, totals=counting[own].totals(), test=None)
        for own in by_probe
    }
    num_cells = len(measured) * len(places)
    for own, whole in measured.items():
        checked[own].test = whole.evaluation
        if num_cells <= _MOST_CELLS:
            checked[own].by_dataset = own.by_dataset(places, whole, check_stop)
    result = ScoreJobResult(
        num_rows=num_rows,
        num_errors=num_errors,
        num_cached_tokens=num_cached_tokens,
        probes=list(checked.values()),
        comparisons=comparisons,
    )
    warnings = []
    if num_errors:
        warnings.append(notice("row_errors", f"{num_errors} rows have an error and no score"))
    warnings += _of_probes(database, request, by_probe)
    if measured:
        warnings += choice_warnings(database, request.datasets)
    if num_truncated:
        cut = f"{num_truncated} of {num_rows} rows were cut"
        warnings.append(notice("truncated", cut, READ_WHOLE))
    warnings += _of_datasets(result.probes, num_cells)
    warnings += map(Notice.model_validate, noted)
    if measured:
        warnings += few_groups(next(iter(measured.values())).evaluation)
    return Ending(result, warnings)


def _labelled(card: ProbeCard) -> Labelled:
    return LabelledTags(card) if card.head.is_per_token else LabelledPredictions(card)


def _of_probes(
    database: Database, request: ScoreJobRequest, by_probe: list[Labelled]
) -> Iterator[Notice]:
    for own in by_probe:
        yield from own.warnings()
        if own.rows:
            effect = "its figures may be too high"
            yield from overlap_warnings(database, request.datasets, own.card, effect)


def _of_datasets(checked: list[CheckedProbe], num_cells: int) -> Iterator[Notice]:
    if num_cells > _MOST_CELLS:
        fact = f"probes × data sets is {num_cells}, and the limit is {_MOST_CELLS}"
        message = f"{fact}, so there are no figures for each data set; split the job"
        yield notice("by_dataset_left_out", message)
    for probe, name in product(checked, ("auroc", "r2", "char_f1")):
        found = {d: e.metrics[name] for d, e in probe.by_dataset.items() if name in e.metrics}
        worst = min(found, key=lambda d: found[d].interval[1], default="")
        best = max(found, key=lambda d: found[d].interval[0], default="")
        if found and found[worst].interval[1] < found[best].interval[0]:
            figures = " and ".join(f"{found[d].value:.3f} on {d}" for d in (best, worst))
            message = f"{probe.id} has {name} {figures}; read the figures for each data set"
            yield notice("datasets_differ", message)
            return
