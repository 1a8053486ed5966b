"""Whether a job's new probe should take over an alias. Training and calibration both ask here."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from planning import plans
from probeserve.errors import ProbeserveError
from probeserve.types import Promote
from schemas.batches import Failure, ScoreItem
from schemas.evaluations import Comparison
from schemas.probes import ProbeCard
from schemas.rows import RowInput
from schemas.training import Promotion, TrainRequest
from store import datasets, probes
from store.alias_checks import differences
from store.database import Database
from store.promotions import ALWAYS
from workers.evaluation.bootstrap import Measured, compare, figures, measure
from workers.evaluation.heads import predictions_of
from workers.scoring.scorer import Scorer

_TOLERANCE = 0.01  # a loss this small counts only if the interval shows it to be real
_MIN_UNSEEN_ROWS = 20
_ROWS_AT_ONCE = 256

Outputs = dict[int, list[float]]  # by row of a plan


class Challenger(NamedTuple):
    """A new probe on the test rows of the job that fitted its weights."""

    card: ProbeCard
    plan: plans.Plan
    inputs: list[RowInput]
    outputs: Outputs


def deciding_metric(card: ProbeCard, test: Measured) -> str:
    """A probe with a threshold is used for its ranking."""
    return "auroc" if card.all_thresholds else test.kept.deciding_metric


@dataclass(frozen=True)
class Judge:
    database: Database
    scorer: Scorer
    check_stop: Callable[[], None]

    def verdict(
        self,
        new: ProbeCard,
        old_id: str | None,
        promote: Promote,
        contest: Callable[[ProbeCard], Promotion],
    ) -> Promotion:
        """`contest` is given the alias's own probe, if the two answer alike."""
        if old_id is None:
            return Promotion(moved=True, reason="the alias is new")
        if promote == "always":
            return ALWAYS
        with self.database() as session:
            old = probes.find_card(session, old_id)
        if old is None:
            return Promotion(moved=False, reason=f"{old_id} was deleted during the job")
        if found := differences(old, new):
            return Promotion(moved=False, reason="; ".join(one.message for one in found))
        return contest(old)

    def contest(self, new: Challenger, old: ProbeCard) -> Promotion:
        old_plan, learned = self.plan_of(old), set[str]()
        if old_plan:
            learned = {r.fingerprint for r in old_plan.facts(old_plan.train + old_plan.validation)}
        rows = list(new.outputs)
        unseen = [at for at in rows if new.plan.rows[at].fingerprint not in learned]
        is_fair = len(unseen) >= min(_MIN_UNSEEN_ROWS, len(rows))
        outputs = self.score(old, new.inputs, unseen if is_fair else rows)
        if not (found := self._compare(new, old, outputs)):
            return Promotion(moved=False, reason="too few test rows can compare the two probes")

        is_worse = found.difference < -_TOLERANCE or found.interval[1] < 0
        fact = f"the new probe is {'' if is_worse else 'not '}worse on {len(outputs)} test rows"
        reason = f"{fact}: {figures(found)}"
        if not old_plan:
            reason += f"; the data set of {old.id} is not here, so it may have learned some of them"
        elif not is_fair:
            reason += f"; {old.id} was trained on most of them, which favours it"
        return Promotion(moved=not is_worse, reason=reason, comparison=found)

    def plan_of(self, card: ProbeCard) -> plans.Plan | None:
        """How its rows were split, if its data sets are still here."""
        request = TrainRequest.model_construct(
            dataset=card.dataset, test_dataset=card.test_dataset, seed=card.seed, task=card.task
        )
        try:
            with self.database() as session:
                facts = datasets.read_training_facts(session, request)
            return plans.make_plan(request, *facts, max_classes=sys.maxsize)
        except ProbeserveError:
            return None

    def score(self, card: ProbeCard, inputs: list[RowInput], rows: list[int]) -> Outputs:
        """A row that the probe cannot read is left out."""
        return dict(self._score(card, inputs, rows))

    def _score(
        self, card: ProbeCard, inputs: list[RowInput], rows: list[int]
    ) -> Iterator[tuple[int, list[float]]]:
        item = partial(ScoreItem, probes=[card.id], overflow=card.overflow, roles=card.roles)
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            some = rows[start : start + _ROWS_AT_ONCE]
            items = [item(content=inputs[at].content, span=inputs[at].span) for at in some]
            outcomes, _ = self.scorer.score_rows(items, self.check_stop)
            for at, found in zip(some, outcomes, strict=True):
                if not isinstance(found, Failure):
                    yield at, card.head.read(found.predictions[card.id].as_dict())

    def _compare(self, new: Challenger, old: ProbeCard, of_old: Outputs) -> Comparison | None:
        if not (rows := list(of_old)):
            return None
        targets, clusters = new.plan.targets[rows], new.plan.clusters(rows)

        def measured(outputs: Outputs) -> Measured:
            found = predictions_of(new.plan.head, targets, np.array([outputs[at] for at in rows]))
            return measure([found], clusters, self.check_stop)

        a, b = measured(new.outputs), measured(of_old)
        return compare(new.card.id, a, old.id, b, deciding_metric(new.card, a))
