"""One ranking of a pool: the rows to offer next, and what the labels so far show."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from labelling import sampling
from labelling.arrays import Features, Indices, Values
from labelling.calibration import score_at
from labelling.choosing import Aim, choose, near_duplicates
from labelling.estimates import Sample, has_many_unknowns
from labelling.gains import recent_gain
from labelling.pool import Labelled, Pool
from labelling.ranker import Ranker, Scores
from schemas.estimates import Estimate, Gain
from schemas.rankings import Offers

_NUM_CHOSEN, _NUM_RANDOM = 300, 200
_FEW_POSITIVES = 10


@dataclass(frozen=True)
class Ranking:
    pool: Pool
    labelled: Labelled
    skipped: Indices
    sought: Sequence[int]  # the columns of the labels to find, and to give figures for

    @cached_property
    def _scores(self) -> Scores:
        return Ranker(self.pool, self.labelled).scores(np.arange(len(self.pool.counts)))

    @cached_property
    def unanswered(self) -> Indices:
        """The pool's distinct texts that are neither labelled nor skipped."""
        is_open = self.pool.is_offered.copy()
        is_open[self.labelled.rows] = is_open[self.skipped] = False
        return np.flatnonzero(is_open)

    @cached_property
    def weights(self) -> Values | None:
        scores = self._highest(self._scores.held_out)
        rest = self.unanswered[self.pool.counts[self.unanswered] > 0]
        return sampling.weigh(scores, self.pool.counts, self.labelled, rest)

    def offers(self, offered: Sequence[int], generator: np.random.Generator) -> Offers:
        """`offered` rows await an answer. They are drawn too, for when their holds have ended."""
        scores, free = self._scores.fitted, self.unanswered
        # Where no row counts, there is nothing to estimate, but random rows still teach.
        counts = np.ones(len(scores)) if self.pool.stands_for_nothing else self.pool.counts
        drawable = free[counts[free] > 0]
        highest = self._highest(scores)[drawable]
        places, chances = sampling.draw(highest, counts[drawable], _NUM_RANDOM, generator)
        drawn = dict(zip(drawable[places].tolist(), chances.tolist(), strict=True))
        avoided = np.array([*offered, *self.skipped[-_NUM_CHOSEN:]], np.int64)
        chosen = choose(self.pool, scores, free, self._aims(), avoided, _NUM_CHOSEN)
        listed = list({*offered, *drawn, *chosen})
        return Offers(
            chosen=list(chosen.items()),
            drawn=list(drawn.items()),
            near_duplicates=near_duplicates(self.pool, listed),
            has_more=len(free) > len(drawn),
        )

    def threshold(self, column: int, target_fpr: float | None) -> float | None:
        """In the ranker's scores. With no target, it is the one for the best F1."""
        sample = self._sample(self._scores.held_out, column)
        return sample and _threshold(sample, target_fpr)

    def estimate(self, column: int, target_fpr: float | None) -> Estimate | None:
        sample = self._sample(self._scores.held_out, column)
        return sample and sample.estimate(_threshold(sample, target_fpr))

    def estimate_of_probe(self, column: int) -> Estimate | None:
        """Of the probe that the project started from, at its own threshold."""
        sample = None if self.pool.leads is None else self._sample(self.pool.leads, column)
        return sample and sample.estimate(0)

    def recent_gain(self) -> Gain | None:
        if self.weights is None:
            return None
        held_out = self._scores.held_out[self.labelled.rows]
        return recent_gain(self.pool, self.labelled, held_out, self.weights, self.sought)

    def _sample(self, scores: Features, column: int) -> Sample | None:
        rows, answers = self.labelled.rows, self.labelled.answers[:, column]
        if self.weights is None or has_many_unknowns(answers, self.weights):
            return None
        own = scores[rows, column].astype(float)
        return Sample.of(own, answers, self.weights, self.pool.groups[rows])

    def _highest(self, scores: Features) -> Features:
        return scores[:, self.sought].max(1)

    def _aims(self) -> list[Aim]:
        """They start at another one each time, for the sake of whoever takes a row at a time."""
        num_positives, aims = (self.labelled.answers == 1).sum(0), list[Aim]()
        for column, count in enumerate(num_positives):
            has_lead = self.pool.leads is not None and self.pool.leads[:, column].any()
            if count or has_lead:
                aims.append(Aim(column, "uncertain"))
                if column in self.sought and count < _FEW_POSITIVES:
                    aims.append(Aim(column, "likely_positive"))
        start = len(self.labelled.rows) % max(len(aims), 1)
        return aims[start:] + aims[:start]


def _threshold(sample: Sample, target_fpr: float | None) -> float:
    if not sample.has_both_answers:
        return np.inf  # which flags nothing
    if target_fpr:
        return sample.threshold_for(target_fpr)
    return score_at(sample, sample.chance_for_best_f1())
