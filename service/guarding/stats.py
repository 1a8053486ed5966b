"""A guard's stats, from its counts. Their cost does not depend on the number of decisions."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime

from sqlalchemy.orm import Session

from probeserve.errors import quote
from schemas.base import Notice, notice
from schemas.decisions import Outcome, ResolvedRule
from schemas.estimates import Share
from schemas.guard_stats import (
    CheckPoint,
    Disagreement,
    Drift,
    GuardStats,
    RuleKey,
    RulePoint,
    RuleStats,
)
from service.guarding.drift import drift_of, drift_warning, rate_interval
from service.guarding.policies import ResolvedGuard
from store.columns import minute_of, time_at
from store.guards import counts
from store.guards.counts import Count

HOUR, DAY = 60, 1440  # in minutes
_STEPS = (1, 5, 15, HOUR, 6 * HOUR, DAY, 7 * DAY)
_MOST_POINTS = 200
# A sudden change shows in these long before it shows in a week.
_RECENT = {"in the period's last day": DAY, "in the period's last hour": HOUR}

Statuses = Counter[str]


def stats_of(
    session: Session, guard: ResolvedGuard, since: datetime, until: datetime
) -> GuardStats:
    start = minute_of(since)
    stop = minute_of(until) + bool(until.second or until.microsecond)
    step = next((step for step in _STEPS if stop - start <= step * _MOST_POINTS), _STEPS[-1])
    found = counts.read(session, guard.current.id, range(start, stop, step))
    by_step = defaultdict[int, Counter[str]](Counter)
    for count in found:
        by_step[count.minute].update(_checks(count))
    stats = GuardStats(
        since=time_at(start),
        until=time_at(stop),
        step_seconds=60 * step,
        series=[CheckPoint(start=time_at(minute), **own) for minute, own in by_step.items()],
        rules=_rules(guard, found),
        disagreements=_disagreements(found),
        warnings=[],
        **sum(by_step.values(), Counter[str]()),
    )
    periods = {"in this period": [rule for rule in stats.rules if rule.is_current]}
    for when, minutes in _RECENT.items():
        periods[when] = rules_between(session, guard, max(start, stop - minutes), stop)
    stats.warnings = list(_warnings(stats, periods))
    return stats


def rules_between(session: Session, guard: ResolvedGuard, start: int, stop: int) -> list[RuleStats]:
    """Of the rules that the guard has now."""
    found = counts.read(session, guard.current.id, range(start, stop, DAY))
    return [rule for rule in _rules(guard, found) if rule.is_current]


def _checks(count: Count) -> dict[str, int]:
    outcome, size = count.outcome, count.num_checks
    return {
        "num_checks": size,
        "num_blocked": size * (outcome.action == "block"),
        "num_masked": size * (outcome.action == "mask"),
        "num_flagged": size * (outcome.num_flags > 0),
        "num_failed": size * outcome.has_failed,
        "num_unlogged": count.num_unlogged,
    }


def _rules(guard: ResolvedGuard, found: list[Count]) -> list[RuleStats]:
    """The present rules first, in their order."""
    by_rule = {rule: defaultdict[int, Statuses](Counter) for rule in guard.rules}
    for count in found:
        for one in set(count.outcome.rules):  # a guard may have one rule twice
            by_step = by_rule.setdefault(one.rule, defaultdict(Counter))
            by_step[count.minute][one.status] += count.num_checks
    return [_rule(rule, by_step, rule in guard.rules) for rule, by_step in by_rule.items()]


def _rule(rule: ResolvedRule, by_step: dict[int, Statuses], is_current: bool) -> RuleStats:
    total = sum(by_step.values(), Statuses())
    hits, count = total["flagged"], _num_scored(total)
    series = [
        RulePoint(
            start=time_at(minute),
            num_scored=size,
            num_flagged=own["flagged"],
            flag_rate=own["flagged"] / size,
        )
        for minute, own in by_step.items()
        if (size := _num_scored(own))
    ]
    return RuleStats(
        **dict(_key(rule)),
        is_current=is_current,
        num_scored=count,
        num_flagged=hits,
        num_failed=total["failed"],
        flag_rate=Share(value=hits / count, interval=rate_interval(hits, count)) if count else None,
        calibrated=rule.calibrated,
        drift=drift_of(hits, count, rule.calibrated),
        series=series,
    )


def _num_scored(statuses: Statuses) -> int:
    return statuses["passed"] + statuses["flagged"]


def _key(rule: ResolvedRule) -> RuleKey:
    return RuleKey.model_validate(rule, from_attributes=True)


def _disagreements(found: list[Count]) -> list[Disagreement]:
    by_outcome = Counter[Outcome]()
    for count in found:
        by_outcome[count.outcome] += count.num_checks
    by_pair = defaultdict[tuple[ResolvedRule, ResolvedRule], Counter[tuple[str, str]]](Counter)
    for outcome, size in by_outcome.items():
        for shadow, live in dict.fromkeys(outcome.compared()):
            by_pair[shadow.rule, live.rule][shadow.status, live.status] += size
    return [
        Disagreement(
            shadow=_key(shadow),
            live=_key(live),
            num_compared=own.total(),
            num_both=own["flagged", "flagged"],
            num_only_shadow=own["flagged", "passed"],
            num_only_live=own["passed", "flagged"],
        )
        for (shadow, live), own in by_pair.items()
    ]


def _warnings(stats: GuardStats, periods: dict[str, list[RuleStats]]) -> Iterator[Notice]:
    """`periods` has the present rules, for the whole period first."""
    for versions in zip(*periods.values(), strict=True):
        said: set[Drift | None] = {None}
        for when, rule in zip(periods, versions, strict=True):
            if rule.drift not in said:
                said.add(rule.drift)
                yield drift_warning(rule, when)
        if (whole := versions[0]).num_failed:
            fact = f"{quote(whole.probe)} failed in {whole.num_failed} of the checks"
            yield notice("rule_failed", f"{fact}; the decisions that failed give the causes")
    if stats.num_unlogged:
        fact = f"{stats.num_unlogged} decisions are counted here, but could not be written"
        yield notice("decisions_unlogged", f"{fact} to the log")
