"""Labels on their way from a guard's decisions into a project, and back."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import cast

from sqlalchemy import select
from sqlalchemy.orm import Session

from probeserve.labels import Truth, answers
from schemas.base import Notice, notice
from schemas.decisions import Outcome
from schemas.projects import Definition
from schemas.texts import Content
from store.guards.decisions import outcome_of
from store.guards.records import lock_log
from store.projects import sources
from store.projects.conversations import roles_read
from store.tables import (
    AnswerRecord,
    DecisionRecord,
    GuardRecord,
    ProjectRecord,
    RowRecord,
    SourceRecord,
)

_DOUBTS = {
    "other_question": "were left out, as their rules have other labels or read other turns",
    "conflict": "were left out, as their rules' labels conflict",
    "preferred": "have labels that conflict, so that of the project's probe was taken",
    "other_probe": "took the label of another probe's rule, which has the same labels",
    "no_room": "were left out, as there is no room (PROBESERVE_MAX_GIVEN_LABELS)",
}


def content_of(record: DecisionRecord) -> Content:
    return record.text or cast(Content, record.messages or "")


class Rules:
    """A decision's rules, by their indices, as they stand to a project's question."""

    def __init__(
        self, definition: Definition, content: Content, outcome: Outcome, alias: str | None = None
    ) -> None:
        ours = roles_read(content, definition.roles)
        read = {
            at: roles_read(content, one.rule.roles)
            for at, one in enumerate(outcome.rules)
            if definition.has_labels_of(one.rule)
        }
        self.asking = [at for at, roles in read.items() if roles == ours]
        parts = [at for at, roles in read.items() if roles and roles < ours]
        # Together, these read what the project reads, as one for each role would.
        self.sharing = parts if set().union(*map(read.__getitem__, parts)) == ours else []
        self.of_probe = {
            at
            for at, one in enumerate(outcome.rules)
            if one.rule.probe_id == definition.probe or one.rule.probe == alias
        }


class GivenLabels:
    """Those that a new project starts with."""

    def __init__(
        self, session: Session, definition: Definition, alias: str | None, room: int
    ) -> None:
        self._definition, self._alias, self._room = definition, alias, room
        self._earlier = _of_earlier_projects(session, definition)
        self._doubts = Counter[str]()
        self.by_position: dict[int, Truth] = {}

    def add(self, position: int, record: DecisionRecord, outcome: Outcome) -> None:
        if (truth := self._find(record, outcome)) is None:
            return
        if len(self.by_position) < self._room:
            self.by_position[position] = truth
        else:
            self._doubts["no_room"] += 1

    def warnings(self, num_without_row: int) -> Iterator[Notice]:
        facts = [f"{count} {_DOUBTS[kind]}" for kind, count in self._doubts.items()]
        if num_without_row:
            facts.append(f"{num_without_row} were left out, as the project has no text of theirs")
        if facts:
            yield notice("decision_labels", f"of the labelled decisions, {'; '.join(facts)}")

    def _find(self, record: DecisionRecord, outcome: Outcome) -> Truth | None:
        given, earlier = _given(record), self._earlier.get(record.id)
        if not given and earlier is None:
            return None
        rules = Rules(self._definition, content_of(record), outcome, self._alias)
        if not rules.asking and earlier is not None:  # no rule could hold that project's label
            return earlier
        if rules.asking:
            found = {at: given[at] for at in rules.asking if at in given}
        else:
            is_whole = given.keys() >= set(rules.sharing)
            found = {at: given[at] for at in rules.sharing if is_whole}
        if not found:
            self._doubts.update(["other_question"] if given else [])
            return None
        preferred = {at: found[at] for at in found.keys() & rules.of_probe if rules.asking}
        if not self._agree(preferred or found):
            self._doubts["conflict"] += 1
            return None
        if not self._agree(found):
            self._doubts["preferred"] += 1
        elif rules.of_probe and rules.of_probe.isdisjoint(found):
            self._doubts["other_probe"] += 1
        return next(iter((preferred or found).values()))

    def _agree(self, truths: Mapping[int, Truth]) -> bool:
        return len({tuple(answers(one, self._definition.labels)) for one in truths.values()}) == 1


def write_back(
    session: Session, project: ProjectRecord, truths: Mapping[int, Truth | None]
) -> None:
    """By the project's row, to the decisions that still exist. None takes a label back."""
    definition = Definition.model_validate(project.definition)
    if not (definition.guard and truths and (guard := session.get(GuardRecord, definition.guard))):
        return
    lock_log(session, guard.id)
    source = next(s for s in sources.of(session, project.id) if s.dataset_id == definition.log_copy)
    for rows in sources.in_pages(truths):
        query = (
            select(RowRecord.position, DecisionRecord)
            .join(DecisionRecord, DecisionRecord.id == RowRecord.id)
            .where(RowRecord.dataset_id == source.dataset_id, DecisionRecord.guard_id == guard.id)
            .where(RowRecord.position.in_([row - source.start for row in rows]))
        )
        for position, record in session.execute(query).all():
            _relabel(record, definition, truths[source.start + position])
        session.flush()


def _relabel(record: DecisionRecord, definition: Definition, truth: Truth | None) -> None:
    """A rule that was answered otherwise than the project's probe may ask something else."""
    rules, given = Rules(definition, content_of(record), outcome_of(record)), _given(record)
    ours = rules.of_probe.intersection(rules.asking) or rules.asking
    replaced = [None, *map(given.get, ours)]
    changed = {at for at in rules.asking if given.get(at) in replaced}
    record.scores = [
        score | {"given_label": truth} if at in changed else score
        for at, score in enumerate(record.scores)
    ]


def _given(record: DecisionRecord) -> dict[int, Truth]:
    found = enumerate(score.get("given_label") for score in record.scores)
    return {at: truth for at, truth in found if truth is not None}


def _of_earlier_projects(session: Session, definition: Definition) -> dict[str, Truth | None]:
    """By decision. What was sent to a project outranks what one was given."""
    projects = select(ProjectRecord.definition)
    projects = projects.where(ProjectRecord.definition["guard"].as_string() == definition.guard)
    log_copies = [
        one.log_copy
        for one in map(Definition.model_validate, session.scalars(projects))
        if definition.has_labels_of(one) and set(one.roles or ()) == set(definition.roles or ())
    ]
    was_sent = AnswerRecord.version > 0
    is_its_row = (RowRecord.dataset_id == SourceRecord.dataset_id) & (
        RowRecord.position == AnswerRecord.row - SourceRecord.start
    )
    query = (
        select(RowRecord.id, AnswerRecord.truth)
        .select_from(SourceRecord)
        .join(ProjectRecord, ProjectRecord.id == SourceRecord.project_id)
        .join(AnswerRecord, AnswerRecord.project_id == SourceRecord.project_id)
        .join(RowRecord, is_its_row)
        .where(SourceRecord.dataset_id.in_(log_copies), AnswerRecord.status != "skipped")
        .where(ProjectRecord.definition["log_copy"].as_string() == SourceRecord.dataset_id)
        .where(was_sent | AnswerRecord.truth.is_not(None))
        .order_by(was_sent, AnswerRecord.project_id)
    )
    return {str(key): json.loads(truth or "null") for key, truth in session.execute(query)}
