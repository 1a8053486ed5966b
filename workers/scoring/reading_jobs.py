"""The end of a job that reads a project's rows: their features, and the first ranking."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.special import logit
from sqlalchemy.orm import Session

from labelling.arrays import Features
from labelling.pool import Pool
from labelling.projection import SAMPLE_ROWS, Projection
from planning.projects import leading_labels
from probeserve import types
from probeserve.advice import READ_WHOLE
from probeserve.errors import Conflict, InvalidInput, quote
from probeserve.notices import Summary
from schemas.base import Notice, notice
from schemas.probes import ProbeCard
from schemas.projects import Definition, ReadRequest, ReadResult
from store import probes, results, tasks
from store.projects import pools, rankings, records, sources, vectors
from workers.evaluation.verdicts import MIN_GROUPS_FOR_GAIN
from workers.scoring.chunks import scored_rows
from workers.scoring.overlaps import overlap_warnings
from workers.scoring.work import Ending, Work

_SUREST = 1e-9  # a probability nearer to 0 or 1 says no more


def conclude(work: Work) -> Ending:
    request = ReadRequest.model_validate(work.claim.request)
    with work.database() as session:
        definition = records.definition_of(session, request.project)
        card = probes.get_card(session, request.probe) if request.probe else None
        own = sources.of(session, request.project)
        num_cached_tokens = results.count_cached_tokens(session, work.claim.task.job_id)
    rows = _Rows(definition, card, sum(source.size for source in own))
    for row, _ in scored_rows(work, request.datasets):
        rows.add(row)
    if rows.num_errors == len(rows.is_read):
        raise InvalidInput("no_rows", f"no row could be read, such as {rows.first_error}")

    in_pool = np.repeat([source.is_pool for source in own], [source.size for source in own])
    layers = _project(work, request.project, rows, _sample(rows.is_read, in_pool))
    pool = pools.load(work.database, request.project)
    ranked = rankings.rank(rankings.read_state(work.database, request.project), pool)

    warnings = [*rows.warnings(), *_of_groups(pool)]
    if card:
        warnings += _other_names(definition, card)
        traffic = [source.dataset_id for source in own if source.is_pool]
        warnings += overlap_warnings(work.database, traffic, card, "its estimate may be too good")
    result = ReadResult(
        num_rows=len(rows.is_read),
        num_errors=rows.num_errors,
        num_truncated=rows.num_truncated,
        num_cached_tokens=num_cached_tokens,
        layers=layers,
    )
    return Ending(result, warnings, save=partial(_save, request.project, ranked, warnings))


class _Rows:
    """What the chunks' results say."""

    def __init__(self, definition: Definition, card: ProbeCard | None, count: int) -> None:
        self._card, self._ranked = card, definition.ranked
        self._leading = leading_labels(definition, card) if card else {}
        self._thresholds = {one.label: one.value for one in card.all_thresholds} if card else {}
        self.leads = np.zeros((count, len(self._ranked)), np.float32) if card else None
        self.is_read = np.zeros(count, bool)
        self.num_errors = self.num_truncated = 0
        self.first_error, self._noted = "", Summary("row {}".format)

    def add(self, row: types.RowResult) -> None:
        index = row["index"]
        if "error" in row:
            self.num_errors += 1
            self.first_error = self.first_error or f"row {index}: {row['error']['message']}"
            return
        self.is_read[index] = True
        self.num_truncated += row["truncated"]
        self._noted.add(index, row.get("warnings", []))
        if self._card and self.leads is not None:
            prediction = row["predictions"][self._card.id]
            for ours, theirs in self._leading.items():
                self.leads[index, self._ranked.index(ours)] = self._lead(prediction, theirs)

    def warnings(self) -> Iterator[Notice]:
        if self.num_errors:
            fact = f"{self.num_errors} rows could not be read, and are neither offered nor counted"
            yield notice("row_errors", f"{fact}, such as {self.first_error}")
        if self.num_truncated:
            fact = f"{self.num_truncated} of {len(self.is_read)} rows were cut"
            yield notice("truncated", fact, READ_WHOLE)
        yield from map(Notice.model_validate, self._noted)

    def _lead(self, prediction: types.Prediction, label: str) -> float:
        """It is above 0 exactly where the probe flags the label."""
        assert self._card is not None
        threshold, head = self._thresholds.get(label), self._card.head
        chance = prediction["probabilities"][label]
        is_flagged = (
            label in head.predicted(prediction) if threshold is None else chance > threshold
        )
        own, bar = logit(np.clip([chance, threshold or 0.5], _SUREST, 1 - _SUREST))
        return max(own - bar, _SUREST) if is_flagged else min(own - bar, -_SUREST)


def _of_groups(pool: Pool) -> Iterator[Notice]:
    groups = pool.groups[pool.is_offered]
    if (count := len(np.unique(groups))) < min(MIN_GROUPS_FOR_GAIN, len(groups)):
        fact = f"the pool's rows are in only {count} groups, and each is held out whole"
        effect = "so the estimates will be rough, and training may be refused"
        yield notice("few_groups", f"{fact}, {effect}; upload the rows without their groups")


def _other_names(definition: Definition, card: ProbeCard) -> Iterator[Notice]:
    for ours, theirs in leading_labels(definition, card).items():
        if ours != theirs:
            fact = f"the project looks for {quote(ours)}, and its probe flags {quote(theirs)}"
            effect = "a comparison job cannot compare probes that flag different labels"
            advice = "to replace that probe, start again with its labels"
            yield notice("labels_differ", f"{fact}; {effect}, so {advice}")


def _sample(is_read: np.ndarray, in_pool: np.ndarray) -> np.ndarray:
    """A mask of the rows that set the features' axes. The pool's come first."""
    order = np.lexsort((np.random.default_rng(0).random(len(is_read)), ~in_pool, ~is_read))
    return is_read & (order.argsort() < SAMPLE_ROWS)


def _project(work: Work, project_id: str, rows: _Rows, is_sampled: np.ndarray) -> list[int]:
    """Stores every row's features, and gives the layers behind them."""
    sample, origins = list[Features](), set[tuple[str, tuple[int, ...]]]()
    for place, means in _chunks(work, project_id):
        sample.append(means.values[is_sampled[place]])
        origins.add((means.revision, tuple(means.layers)))
    if len(origins) > 1:
        reason = "the workers that read the rows had other weights or layers from each other"
        raise Conflict("revision_mismatch", f"{reason}; create the project again")
    projection = Projection.of(np.concatenate(sample))
    for place, means in _chunks(work, project_id):
        features = projection.apply(means.values).astype(np.float16)
        tensors: vectors.Tensors = {"features": features, "is_read": rows.is_read[place]}
        if rows.leads is not None:
            tensors["leads"] = rows.leads[place]
        with work.database.begin() as session:
            tasks.require(session, work.claim)
            vectors.write(session, project_id, "features", place.start, tensors)
    return means.layers


def _chunks(work: Work, project_id: str) -> Iterator[tuple[slice, vectors.Means]]:
    for start, tensors in vectors.read(work.database, project_id, "means"):
        work.check_stop()
        means = vectors.Means.unpacked(tensors)
        yield slice(start, start + len(means.values)), means


def _save(
    project_id: str, ranked: rankings.Ranked, warnings: list[Notice], session: Session
) -> None:
    rankings.save(session, project_id, ranked)
    project = records.get(session, project_id)
    project.warnings = [*project.warnings, *(warning.model_dump() for warning in warnings)]
    vectors.remove(session, project_id, "means")
