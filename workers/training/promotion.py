"""Whether a job's best probe takes over an alias, and what its callers should know if it does."""

import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from planning import plans
from probeserve.errors import ProbeserveError, quote
from schemas.base import Notice, notice
from schemas.batches import Failure, ScoreItem
from schemas.evaluations import Comparison
from schemas.probes import ProbeCard
from schemas.training import Promotion, TrainRequest
from store import datasets, probes
from store.database import Database
from workers.evaluation.bootstrap import Measured, compare, figures, measure
from workers.scoring.scorer import Scorer
from workers.training.cards import TrainedProbe
from workers.training.preparation import Prepared

_TOLERANCE = 0.01  # a loss this small counts only if the interval shows it to be real
_MIN_UNSEEN_ROWS = 20
_ROWS_AT_ONCE = 256


class Move(NamedTuple):
    alias: str
    promotion: Promotion
    is_conditional: bool
    compared_with: str | None  # what the alias pointed at

    def settled(self, pointing_at: str | None) -> Promotion:
        if self.is_conditional and pointing_at != self.compared_with:
            return Promotion(moved=False, reason="the alias was moved during the comparison")
        return self.promotion


class Promoter:
    def __init__(self, job: Prepared, best: TrainedProbe, database: Database, scorer: Scorer):
        self.job, self.plan, self.check_stop = job, job.plan, job.progress.check_stop
        self.best, self.test = best.card, best.trial.test
        self.database, self.scorer = database, scorer

    def decide(self, alias: str, baselines: Mapping[str, Measured]) -> tuple[Move, list[Notice]]:
        with self.database() as session:
            own_id = probes.resolve(session, [alias]).get(alias)
            own = probes.get_card(session, own_id) if own_id else None
        is_conditional = self.job.request.promote == "if_not_worse"
        doubts = list(self._differences(own)) if own else []
        if not own:
            promotion = Promotion(moved=True, reason="the alias is new")
        elif not is_conditional:
            promotion = Promotion(moved=True, reason='promote is "always"')
        elif doubts:
            promotion = Promotion(moved=False, reason=doubts[0][1])
        else:
            promotion = self._contest(own)

        if promotion.moved:
            doubts += self._shortfall(baselines)
            found = [(code, f"{quote(alias)} moved, though {fact}") for code, fact in doubts]
        else:
            found = [("alias_not_moved", f"{quote(alias)} stays as it was: {promotion.reason}")]
        warnings = [notice(code, message) for code, message in found]
        return Move(alias, promotion, is_conditional, own_id), warnings

    def _differences(self, own: ProbeCard) -> Iterator[tuple[str, str]]:
        """What would surprise a program that calls the alias."""
        new = self.best
        if own.labels == new.labels and own.task != new.task:
            yield "alias_labels_differ", f"the new probe's task is {new.task}, and was {own.task}"
        elif own.head != new.head:
            now, before = (quote(card.labels) if card.labels else "none" for card in (new, own))
            yield "alias_labels_differ", f"the new probe's labels are {now}, and were {before}"
        elif own.all_thresholds and not new.all_thresholds:
            yield "alias_flags_differ", "the new probe has no threshold, so it flags nothing"
        elif own.threshold and own.positive_label != new.positive_label:
            flags = f"flags {quote(new.positive_label)}, not {quote(own.positive_label)}"
            yield "alias_flags_differ", f"the new probe {flags}"
        elif own.is_monitor and not new.is_monitor:
            yield "alias_flags_differ", "the new probe is not a monitor"

    def _shortfall(self, baselines: Mapping[str, Measured]) -> Iterator[tuple[str, str]]:
        if not self.test:
            return
        metric = self._metric(self.test)
        for name in (self.plan.head.baseline, "text_length"):
            found = compare(self.best.id, self.test, name, baselines[name], metric)
            # Length may be a good guess, and then few test sets could prove a gain over it.
            if found and (found.difference if name == "text_length" else found.interval[0]) <= 0:
                fact = f"the new probe does not clearly beat the {name} baseline"
                yield "alias_below_baseline", f"{fact}: {figures(found)}"
                return

    def _contest(self, own: ProbeCard) -> Promotion:
        if own.model != self.best.model or own.revision != self.best.revision:
            reason = f"{own.id} reads other model weights; compare the two with scoring jobs"
            return Promotion(moved=False, reason=reason)
        learned = self._learned_by(own)
        unseen = [at for at in self.plan.test if self.plan.rows[at].fingerprint not in learned]
        is_fair = len(unseen) >= min(_MIN_UNSEEN_ROWS, len(self.plan.test))
        outputs = dict(self._score(own, unseen if is_fair else self.plan.test))
        if not (found := self._compare(own, outputs)):
            return Promotion(moved=False, reason="too few test rows can compare the two probes")
        is_worse = found.difference < -_TOLERANCE or found.interval[1] < 0
        fact = f"the new probe is {'' if is_worse else 'not '}worse on {len(outputs)} test rows"
        caveat = "" if is_fair else f"; {own.id} was trained on most of them, which favours it"
        reason = f"{fact}: {figures(found)}{caveat}"
        return Promotion(moved=not is_worse, reason=reason, comparison=found)

    def _learned_by(self, card: ProbeCard) -> set[str]:
        """The fingerprints of its training rows, if its data set is still here."""
        request = TrainRequest.model_construct(
            dataset=card.dataset, test_dataset=card.test_dataset, seed=card.seed, task=card.task
        )
        try:
            with self.database() as session:
                rows = datasets.read_training_facts(session, request)
            plan = plans.make_plan(request, *rows, max_classes=sys.maxsize)
        except ProbeserveError:
            return set()
        return {plan.rows[at].fingerprint for at in plan.train + plan.validation}

    def _score(self, card: ProbeCard, rows: list[int]) -> Iterator[tuple[int, list[float]]]:
        """A row that the probe cannot read is left out."""
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            some = rows[start : start + _ROWS_AT_ONCE]
            inputs = (self.job.inputs[at] for at in some)
            items = [ScoreItem(probes=[card.id], content=i.content, span=i.span) for i in inputs]
            outcomes, _ = self.scorer.score_rows(items, self.check_stop)
            for at, found in zip(some, outcomes, strict=True):
                if not isinstance(found, Failure):
                    yield at, card.head.read(found.predictions[card.id].as_dict())

    def _compare(self, own: ProbeCard, outputs: dict[int, list[float]]) -> Comparison | None:
        if not (self.test and outputs):
            return None
        kept, is_scored = self.test.kept, [at in outputs for at in self.plan.test]
        targets, new_outputs = kept.targets[is_scored], kept.outputs[is_scored]
        new = replace(kept, targets=targets, outputs=new_outputs, flags=None)
        old = replace(new, outputs=np.array(list(outputs.values())))
        clusters = self.plan.clusters(list(outputs))
        a, b = (measure([predictions], clusters, self.check_stop) for predictions in (new, old))
        return compare(self.best.id, a, own.id, b, self._metric(self.test))

    def _metric(self, test: Measured) -> str:
        """A probe with a threshold is used for its ranking."""
        return "auroc" if self.best.all_thresholds else test.kept.deciding_metric
