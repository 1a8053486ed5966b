"""Whether a job's new probe should take over an alias. Training and calibration both ask here."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from planning import plans
from probeserve.errors import ProbeserveError, quote
from probeserve.tags.decoding import tag_scores
from probeserve.tags.tallies import Tally, tally
from probeserve.types import Promote
from schemas.batches import Failure, ScoreItem
from schemas.evaluations import Comparison
from schemas.probes import ProbeCard
from schemas.rows import RowInput
from schemas.training import TrainRequest
from schemas.training_results import Promotion
from store import datasets, probes
from store.alias_checks import differences
from store.database import Database
from store.promotions import ALWAYS
from workers.evaluation.bootstrap import Measured, compare, figures, measure
from workers.evaluation.heads import predictions_of
from workers.evaluation.heads.base import Predictions
from workers.scoring.scorer import Scorer
from workers.scoring.word_reading import ReadWords, read_words

_TOLERANCE = 0.01  # a loss this small counts only if the interval shows it to be real
_MIN_UNSEEN_ROWS = 20
_MOST_LOST_SHARE = 0.1  # of recall, or of a tagger's precision
_ROWS_AT_ONCE = 256
_NOT_COMPARED = Promotion(moved=True, reason="no test row can compare the two thresholds")

Outputs = dict[int, Any]  # by row of a plan: as `Predictions.outputs` has them


class Challenger(NamedTuple):
    """A new probe on the test rows of the job that fitted its weights."""

    card: ProbeCard
    plan: plans.Plan
    inputs: list[RowInput]
    outputs: Outputs

    def predictions(self, outputs: Outputs, rows: list[int]) -> Predictions:
        """Its own or its rival's, on those rows."""
        chosen = np.array([outputs[at] for at in rows])
        return predictions_of(self.plan.head, self.plan.targets[rows], chosen)


class _Catches(NamedTuple):
    label: str
    num_positives: int
    now: int
    before: int

    @property
    def lost_share(self) -> float:
        return (self.before - self.now) / self.num_positives


def _catches(new: Challenger, old: ProbeCard, of_old: Outputs) -> Iterator[_Catches]:
    if not (rows := list(of_old)):
        return
    ours, theirs = (new.predictions(outputs, rows) for outputs in (new.outputs, of_old))
    for now, before in zip(new.card.all_thresholds, old.all_thresholds, strict=False):
        labels = [now.label]
        if (is_positive := ours.answers(labels) == 1).any():
            caught = ours.chances(labels) > now.value, theirs.chances(labels) > before.value
            counts = (int(flags[is_positive].sum()) for flags in caught)
            yield _Catches(now.label, int(is_positive.sum()), *counts)


def _compare_characters(new: Challenger, of_old: Outputs) -> Promotion:
    """Both aim at one recall, so a bad threshold may well show only in the precision."""

    def total(outputs: Outputs) -> Tally:
        by_row = (tally(new.plan.targets[at], outputs[at]["tags"]) for at in of_old)
        return Tally(*map(sum, zip(*by_row, strict=True)))

    if not any(new.plan.targets[at] for at in of_old):
        return _NOT_COMPARED
    now, before = total(new.outputs), total(of_old)
    ours, theirs = (one.shared_chars / max(one.found_chars, 1) for one in (now, before))
    lost = max((before.shared_chars - now.shared_chars) / now.known_chars, theirs - ours)
    caught = f"it catches {now.shared_chars} of {now.known_chars} tagged characters"
    rival = f"the old probe {before.shared_chars} with {theirs:.3f}"
    reason = f"at its threshold, {caught} with a precision of {ours:.3f}, and {rival}"
    return Promotion(moved=lost <= _MOST_LOST_SHARE, reason=reason)


def _is_worse(found: Comparison) -> bool:
    return found.difference < -_TOLERANCE or found.interval[1] < 0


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

        is_worse = _is_worse(found)
        fact = f"the new probe is {'' if is_worse else 'not '}worse on {len(outputs)} test rows"
        reason = f"{fact}: {figures(found)}"
        if not old_plan:
            reason += f"; the data set of {old.id} is not here, so it may have learned some of them"
        elif not is_fair:
            reason += f"; {old.id} was trained on most of them, which favours it"
        return Promotion(moved=not is_worse, reason=reason, comparison=found)

    def compare_catches(self, new: Challenger, old: ProbeCard) -> Promotion:
        """Each at its own thresholds, which no ranking shows. It names the largest loss."""
        of_old = self.score(old, new.inputs, list(new.outputs))
        if old.head.is_per_token:
            return _compare_characters(new, of_old)
        if not (losses := list(_catches(new, old, of_old))):
            return _NOT_COMPARED
        worst = max(losses, key=lambda one: one.lost_share)
        counts = f"{worst.now} of {worst.num_positives} test rows, and the old probe {worst.before}"
        reason = f"at its threshold for {quote(worst.label)}, it catches {counts}"
        return Promotion(moved=worst.lost_share <= _MOST_LOST_SHARE, reason=reason)

    def plan_of(self, card: ProbeCard) -> plans.Plan | None:
        """How its rows were split, if its data sets are still here."""
        request = TrainRequest.model_construct(
            datasets=card.training_datasets,
            test_dataset=card.test_dataset,
            seed=card.seed,
            task=card.task,
            specs=[],  # the default ones do not suit every task
        )
        try:
            with self.database() as session:
                facts = datasets.read_training_facts(session, request)
            return plans.make_plan(request, *facts, max_classes=sys.maxsize)
        except ProbeserveError:
            return None

    def score(self, card: ProbeCard, inputs: list[RowInput], rows: list[int]) -> Outputs:
        """A row that the probe cannot read is left out."""
        score = self._tag if card.head.is_per_token else self._score
        return dict(score(card, inputs, rows))

    def _tag(
        self, card: ProbeCard, inputs: list[RowInput], rows: list[int]
    ) -> Iterator[tuple[int, Any]]:
        """At the card's threshold, which may not be the stored probe's."""
        assert card.tag_threshold is not None
        outcomes = read_words(self.scorer, card, (inputs[at] for at in rows), self.check_stop)
        for at, read in zip(rows, outcomes, strict=True):
            if isinstance(read, ReadWords):
                yield at, tag_scores(read.strings, card.labels, card.tag_threshold.value)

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
        clusters = new.plan.clusters(rows)

        def measured(outputs: Outputs) -> Measured:
            return measure([new.predictions(outputs, rows)], clusters, self.check_stop)

        a, b = measured(new.outputs), measured(of_old)
        on = partial(compare, new.card.id, a, old.id, b)
        if not (found := on(deciding_metric(new.card, a))) or _is_worse(found):
            return found
        second = filter(None, map(on, a.kept.second_metrics))
        return next((one for one in second if one.interval[1] < 0), found)
