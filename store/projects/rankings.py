"""Ranking a project's rows by its stored labels, and keeping the result."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from labelling.gains import SMALL_GAIN
from labelling.pool import Labelled, Pool
from labelling.ranking import Ranking
from probeserve.errors import listed
from probeserve.labels import Truth, answers, coded
from schemas.base import Notice, notice
from schemas.projects import Definition
from schemas.rankings import Findings, Offers
from store.database import Database, upsert
from store.projects import batches, records
from store.projects.answers import truth_in
from store.tables import AnswerRecord, RankingRecord

_MANY_SKIPPED = 0.1


class State(NamedTuple):
    """A project's answers at one moment."""

    version: int
    definition: Definition
    truths: dict[int, Truth]  # by row, in the order of labelling
    chances: dict[int, float]  # of the random rows
    skipped: list[int]
    offered: list[int]

    def latest_by_text(self, pool: Pool) -> dict[int, int]:
        """For each row that stands for a labelled text, the copy whose label counts."""
        return {int(pool.first[row]): row for row in self.truths if pool.is_usable[row]}

    def ranking(self, pool: Pool) -> Ranking:
        latest, labels = self.latest_by_text(pool), self.definition.ranked
        said = [coded(answers(self.truths[row], labels)) for row in latest.values()]
        labelled = Labelled(
            rows=np.array(list(latest), np.int64),
            answers=np.array(said, np.int8).reshape(len(latest), len(labels)),
            chances=np.array([self.chances.get(row, np.nan) for row in latest]),
        )
        sought = list(map(labels.index, self.definition.sought))
        return Ranking(pool, labelled, pool.first[self.skipped], sought)


class Ranked(NamedTuple):
    version: int
    offers: Offers
    findings: Findings


def read_state(database: Database, project_id: str) -> State:
    columns = AnswerRecord.row, AnswerRecord.status, AnswerRecord.truth, AnswerRecord.chance
    query = select(*columns).filter_by(project_id=project_id)
    with database() as session:
        project = records.get(session, project_id)  # first, so that no label of it is missed
        found = session.execute(query.order_by(AnswerRecord.version, AnswerRecord.row)).all()
        offered = [record.row for record in batches.open_rows(session, project_id)]
    return State(
        version=project.version,
        definition=Definition.model_validate(project.definition),
        truths={one.row: said for one in found if (said := truth_in(one.truth)) is not None},
        chances={one.row: one.chance for one in found if one.chance is not None},
        skipped=[one.row for one in found if one.status == "skipped"],
        offered=offered,
    )


def rank(state: State, pool: Pool) -> Ranked:
    ranking, definition = state.ranking(pool), state.definition
    offers = ranking.offers(state.offered, np.random.default_rng([definition.seed, state.version]))
    findings = Findings(recent_gain=ranking.recent_gain())
    for label, column in zip(definition.sought, ranking.sought, strict=True):
        if own := ranking.estimate(column, definition.target_fpr):
            findings.estimates[label] = own
        if of_probe := ranking.estimate_of_probe(column):
            findings.probe_estimates[label] = of_probe
    findings.warnings = list(_warnings(state, ranking, findings))
    return Ranked(state.version, offers, findings)


def save(session: Session, project_id: str, ranked: Ranked) -> None:
    """Unless another server has saved a later one."""
    records.lock(session, project_id)
    _, saved = records.versions(session, project_id)
    if saved is None or saved < ranked.version:
        values = {
            "version": ranked.version,
            "offers": ranked.offers.model_dump(mode="json"),
            "findings": ranked.findings.model_dump(mode="json"),
        }
        upsert(session, RankingRecord, list(values), project_id=project_id, **values)


def skip_warnings(state: State) -> Iterator[Notice]:
    num_skipped = sum(row in state.chances for row in state.skipped)
    num_answered = num_skipped + sum(row in state.chances for row in state.truths)
    if num_skipped > max(_MANY_SKIPPED * num_answered, 2):
        fact = f"{num_skipped} of {num_answered} random rows were skipped"
        effect = "if those were the hard ones, the figures are too good"
        yield notice("random_rows_skipped", f"{fact}; {effect}")


def _warnings(state: State, ranking: Ranking, findings: Findings) -> Iterator[Notice]:
    if not len(ranking.unanswered):
        yield notice("pool_exhausted", "every text of the pool is labelled or skipped")
    elif (gain := findings.recent_gain) and gain.interval[1] < SMALL_GAIN:
        change = f"changed the ranking's average precision by {gain.value:+.3f}"
        advice = "train now, unless you want narrower intervals"
        message = f"more labels have stopped helping: the last {gain.num_labels} {change}; {advice}"
        yield notice("labels_stopped_helping", message)
    if ranking.weights is not None and (
        lacking := [label for label in state.definition.sought if label not in findings.estimates]
    ):
        fact = f"too many random rows leave {listed(lacking)} unknown"
        yield notice("unknown_answers", f"{fact}, so there is no estimate for that; answer them")
    yield from skip_warnings(state)
