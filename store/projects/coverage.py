"""Which of a guard's checks the texts in its log can stand for."""

from collections.abc import Iterator

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from schemas.base import Notice, notice
from schemas.decisions import Outcome
from store.columns import minute_of, time_of
from store.datasets import UNFLAGGED_NOT_KEPT
from store.guards.decisions import outcomes_of
from store.tables import CountRecord, DecisionRecord

_WAY_ON = "set the guard's `log.sample`, and make a new project once it has logged more"


class Coverage:
    """The flagged texts of a version that kept no others stand for nothing: they only teach."""

    def __init__(
        self, session: Session, guard_id: str, in_period: ColumnElement[bool], first_id: str
    ) -> None:
        kinds = DecisionRecord.outcome_id, DecisionRecord.sampling_rate
        found = session.execute(select(*kinds, func.count()).where(in_period).group_by(*kinds))
        counted = found.all()
        outcomes = outcomes_of(session, guard_id)
        scored = [
            (outcomes[key], rate, count)
            for key, rate, count in counted
            if any(one.is_scored for one in outcomes[key].rules)
            and (rate or not outcomes[key].has_failed_to_mask)  # its text was unsafe to keep
        ]
        self._unsampled = {outcome.version for outcome, rate, _ in scored if not rate}
        self._num_checks = sum(count for *_, count in scored)
        self._num_uncovered = sum(n for one, _, n in scored if one.version in self._unsampled)
        self._needs_a_sample = any(
            rate < 1 for outcome, rate, _ in scored if outcome.version not in self._unsampled
        )
        self._has_a_sample = self._has_weight = False
        first_minute = minute_of(time_of(first_id))
        unlogged = select(func.sum(CountRecord.num_unlogged)).filter_by(guard_id=guard_id)
        self._num_unlogged = session.scalar(unlogged.where(CountRecord.minute >= first_minute))

    def weigh(self, outcome: Outcome, sampling_rate: float) -> float:
        """The checks that a kept text stands for. Every row of the log copy must pass here."""
        if outcome.version in self._unsampled:
            return 0
        self._has_weight = True
        self._has_a_sample |= sampling_rate < 1
        return 1 / sampling_rate

    @property
    def is_fair(self) -> bool:
        """A small `sample` of few checks may also have kept no unflagged text."""
        return self._has_a_sample if self._needs_a_sample else self._has_weight

    def warnings(self) -> Iterator[Notice]:
        if not self.is_fair:
            fact = "the guard kept no sample of its unflagged texts"
            effect = "these rows can teach, but give no estimate or threshold for its traffic"
            yield notice(UNFLAGGED_NOT_KEPT, f"{fact}, so {effect}; {_WAY_ON}")
        elif self._num_uncovered:
            share = f"{self._num_uncovered} of {self._num_checks} checks"
            fact = f"{share} came while the guard kept no unflagged texts"
            effect = "estimates and thresholds are for the others, and texts from then only teach"
            yield notice("traffic_partly_sampled", f"{fact}, so {effect}")
        if self._num_unlogged:
            fact = f"{self._num_unlogged} checks could not be written to the log"
            yield notice("decisions_unlogged", f"{fact}, so the estimates leave them out")
