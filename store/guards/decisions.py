"""Reading a guard's decisions, and labelling one."""

import heapq
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Select, select
from sqlalchemy.orm import Session

from probeserve.errors import InvalidInput, NotFound, quote
from probeserve.labels import Truth, named
from schemas.decisions import Decision, DecisionLabel, Outcome, ResolvedRule, RuleDecision
from schemas.guards import Action, Scalar
from store.columns import first_id_at, time_of, utc_now
from store.guards.records import policy_of
from store.guards.writing import metadata_digests
from store.tables import DecisionRecord, GuardRecord, MetadataRecord, OutcomeRecord

ID_PREFIX = "decision"


@dataclass
class Filter:
    since: datetime | None = None
    until: datetime | None = None
    probe: str | None = None  # with it, the next three ask only of that probe's rules
    flagged: bool | None = None
    failed: bool | None = None
    disagree: bool | None = None
    action: Action | None = None
    metadata: Mapping[str, Scalar] = field(default_factory=dict)

    @property
    def asks_of_outcomes(self) -> bool:
        return self != Filter(self.since, self.until, metadata=self.metadata)

    def takes(self, outcome: Outcome) -> bool:
        rules = [one for one in outcome.rules if not self.probe or one.rule.is_named(self.probe)]
        differing = [pair for pair in outcome.compared() if pair[0].status != pair[1].status]
        answers = [
            (self.flagged, any(one.status == "flagged" for one in rules)),
            (self.failed, any(one.status == "failed" for one in rules)),
            (self.disagree, any(one in rules for pair in differing for one in pair)),
            (self.action, outcome.action),
        ]
        return bool(rules) and all(asked in (None, found) for asked, found in answers)


def outcomes_of(session: Session, guard_id: str) -> dict[str, Outcome]:
    stored = select(OutcomeRecord.id, OutcomeRecord.outcome).filter_by(guard_id=guard_id)
    return {key: Outcome.model_validate(fields) for key, fields in session.execute(stored)}


def oldest_kept(guard: GuardRecord) -> str:
    """An id. What is older has expired, whether or not it has been deleted yet."""
    return first_id_at(ID_PREFIX, utc_now() - timedelta(days=policy_of(guard).log.days))


def with_metadata(guard_id: str, metadata: Mapping[str, Scalar]) -> list[ColumnElement[bool]]:
    return [
        DecisionRecord.id.in_(select(MetadataRecord.decision_id).filter_by(digest=digest))
        for digest in metadata_digests(guard_id, metadata)
    ]


def newest(
    session: Session, guard: GuardRecord, wanted: Filter, count: int, before: str | None
) -> Select[DecisionRecord]:
    """A query that has at least the newest `count` matches, of those before that id."""
    first = oldest_kept(guard)
    if wanted.since:
        first = max(first, first_id_at(ID_PREFIX, wanted.since))
    ends = filter(None, [before, wanted.until and first_id_at(ID_PREFIX, wanted.until)])
    in_period = [DecisionRecord.id >= first, *(DecisionRecord.id < end for end in ends)]
    query = select(DecisionRecord).where(*in_period, *with_metadata(guard.id, wanted.metadata))
    if not wanted.asks_of_outcomes:
        return query.filter_by(guard_id=guard.id)
    taken = [key for key, one in outcomes_of(session, guard.id).items() if wanted.takes(one)]
    if wanted.metadata:
        return query.where(DecisionRecord.outcome_id.in_(taken))
    return query.where(DecisionRecord.id.in_(_newest_ids(session, taken, in_period, count)))


def _newest_ids(
    session: Session, outcome_ids: list[str], in_period: list[ColumnElement[bool]], count: int
) -> list[str]:
    """An outcome at a time, or a search for an old probe would pass through every decision since.

    With `=` in place of `between`, Postgres would feel free to do just that.
    """
    order, ids = (DecisionRecord.outcome_id.desc(), DecisionRecord.id.desc()), list[str]()
    for key in outcome_ids:
        own = select(DecisionRecord.id).where(DecisionRecord.outcome_id.between(key, key))
        if len(ids) == count:
            own = own.where(DecisionRecord.id > ids[-1])
        found = session.scalars(own.where(*in_period).order_by(*order).limit(count))
        ids = heapq.nlargest(count, [*ids, *found])
    return ids


def get(session: Session, guard: GuardRecord, decision_id: str) -> DecisionRecord:
    record = session.get(DecisionRecord, decision_id)
    if record and record.guard_id == guard.id and record.id >= oldest_kept(guard):
        return record
    reason = f"{quote(guard.name)} has no decision {quote(decision_id)}; it may have expired"
    raise NotFound("decision_not_found", reason)


def outcome_of(record: DecisionRecord) -> Outcome:
    return Outcome.model_validate(record.outcome.outcome)


def show(record: DecisionRecord) -> Decision:
    outcome = outcome_of(record)
    rules = [
        RuleDecision(**dict(one.rule), status=one.status, error=one.error, **score)
        for one, score in zip(outcome.rules, record.scores, strict=True)
    ]
    return Decision(
        id=record.id,
        at=time_of(record.id),
        action=outcome.action,
        flagged=outcome.num_flags > 0,
        version=outcome.version,
        rules=rules,
        text=record.text,
        messages=record.messages,
        sampling_rate=record.sampling_rate,
        **record.details,
    )


def label(record: DecisionRecord, given: DecisionLabel) -> None:
    rules = dict(enumerate(outcome_of(record).rules))
    if given.rule is None:
        asked = {at: one.rule for at, one in rules.items() if one.status != "skipped"}
    elif given.rule in rules:
        asked = {given.rule: rules[given.rule].rule}
    else:
        reason = f"the decision has {len(rules)} rules, counted from 0; received {given.rule}"
        raise InvalidInput("invalid_request", reason).at("rule")
    if (truth := given.label) is None:
        truths: dict[int, Truth | None] = dict.fromkeys(asked if given.rule is not None else rules)
    elif not (truths := {at: _stored(truth, r) for at, r in asked.items() if _knows(r, truth)}):
        answerable = [rule for rule in asked.values() if not rule.head.is_per_token]
        if asked and not answerable:
            next(iter(asked.values())).head.require_whole_text("a decision's label", "label")
        known = sorted({name for rule in answerable for name in rule.labels})
        reason = f"{quote(truth)} is no answer to these rules, whose labels are {quote(known)}"
        raise InvalidInput("label_unknown", reason).at("label")
    record.scores = [
        score | {"given_label": truths[at]} if at in truths else score
        for at, score in enumerate(record.scores)
    ]


def _knows(rule: ResolvedRule, truth: Truth) -> bool:
    return set(named(truth)) <= set(rule.labels) and rule.head.target(truth) is not None


def _stored(truth: Truth, rule: ResolvedRule) -> Truth:
    return [truth] if rule.head.categories and isinstance(truth, str) else truth
