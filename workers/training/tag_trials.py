"""Fitting a tagging spec, and measuring it. Test rows are read only after the fit."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, cast

from planning.folds import NUM_FOLDS
from planning.plans import Plan
from probeserve.errors import InvalidInput
from probeserve.probes.forms.tokens import TokenForm
from probeserve.tags.decoding import WordScores, tag_scores
from probeserve.types import Content
from schemas.specs import Spec
from schemas.tags import TagThreshold
from schemas.training import TrainRequest
from workers.evaluation.bootstrap import Measured, measure
from workers.evaluation.heads.base import Predictions
from workers.evaluation.heads.tags import TagPredictions
from workers.evaluation.tag_thresholds import TagSearch
from workers.fitting.problem import Fit
from workers.fitting.tags.descent import TagDescent, TagProblem
from workers.fitting.tags.methods import LAYOUTS
from workers.fitting.tags.reading import word_scores
from workers.fitting.tags.word_list import WordList, every_word
from workers.training.trials import HeldOut, Trial

Reader = Callable[[int], list[WordScores]]  # of a row


class _Judged(NamedTuple):
    threshold: TagThreshold
    validation: Predictions
    test: Predictions  # on the unseen test rows
    all_test: Predictions


class TagTrials:
    def __init__(self, request: TrainRequest, plan: Plan, problem: TagProblem) -> None:
        self._request, self._plan, self._problem = request, plan, problem
        self._labels = plan.head.labels

    def run(self, spec: Spec) -> Trial:
        plan, first, started = self._plan, self._request.seed, time.perf_counter()
        seeds = range(first, first + self._request.num_seeds)
        fits = [self._fit(spec, seed) for seed in seeds]
        seconds = time.perf_counter() - started
        by_seed = list(map(self._judge_fit, fits, seeds))
        kept, all_test = by_seed[0], plan.test + plan.overlap
        held_out = [HeldOut("validation", plan.validated, kept.validation)]
        held_out += [HeldOut("test", all_test, kept.all_test)] if all_test else []
        with_overlap = all_test if plan.overlap else []
        return Trial(
            kept=fits[0],
            tag_threshold=kept.threshold,
            validation=self._measure([one.validation for one in by_seed], plan.validated),
            was_held_out=True,
            test=self._measure([one.test for one in by_seed], plan.test),
            test_with_overlap=self._measure([one.all_test for one in by_seed], with_overlap),
            held_out=held_out,
            fit_seconds=seconds,
        )

    def baselines(self, contents: Sequence[Content]) -> dict[str, Measured]:
        """The word list's threshold is set as a probe's is, but always for F1."""
        plan, texts = self._plan, self._problem.texts
        if not plan.test:
            return {}

        def word_list(without: Sequence[int]) -> Reader:
            rows = sorted(set(plan.train).difference(without))
            found = WordList(((contents[at], texts[at]) for at in rows), len(self._labels))
            return lambda row: found.word_scores(contents[row], texts[row])

        whole, folds = word_list(()), self._folds(self._request.seed)
        by_fold = (
            [(plan.validation, whole)]
            if plan.validation
            else zip(folds, map(word_list, folds), strict=True)
        )
        held_out = {row: read(row) for rows, read in by_fold for row in rows}
        counts = Counter(tag["label"] for tags in plan.targets[plan.train] for tag in tags)
        commonest = self._labels.index(counts.most_common(1)[0][0])
        everything = (every_word(texts[row], commonest, len(self._labels)) for row in plan.test)
        predictions = {
            plan.head.baseline: self._predictions(plan.test, everything, 0.5),
            "word_list": self._judge(held_out.__getitem__, whole, None).test,
        }
        return {
            name: cast(Measured, self._measure([p], plan.test)) for name, p in predictions.items()
        }

    def _folds(self, seed: int) -> list[list[int]]:
        """With marked validation rows, every member learns from all the training rows."""
        return [[]] * NUM_FOLDS if self._plan.validation else self._plan.folds(seed)

    def _fit(self, spec: Spec, seed: int) -> Fit:
        layout = LAYOUTS[spec.method](spec, self._plan.head.num_outputs)
        fit = TagDescent(self._problem, self._folds(seed), seed).fit(layout)
        if not all(x.isfinite().all() for x in fit.form.tensors.values()):
            raise InvalidInput("fit_diverged", "the fit gave weights that are not finite")
        return fit

    def _judge_fit(self, fit: Fit, seed: int) -> _Judged:
        form = cast(TokenForm, fit.form)
        members = [(fold, form.member(at)) for at, fold in enumerate(self._folds(seed))]
        stranger = {row: member for fold, member in members for row in fold}

        def held_out(row: int) -> list[WordScores]:
            return word_scores(self._problem, stranger.get(row, form), row)

        whole = partial(word_scores, self._problem, form)
        return self._judge(held_out, whole, self._request.target_recall)

    def _judge(self, held_out: Reader, whole: Reader, target_recall: float | None) -> _Judged:
        plan, rows = self._plan, self._plan.validated
        scores = list(map(held_out, rows))
        search = TagSearch(list(plan.targets[rows]), scores, self._labels, self._problem.check_stop)
        threshold = search.choose(self._request.select_by, target_recall)
        validation = self._predictions(rows, iter(scores), threshold.value)
        all_test = plan.test + plan.overlap
        tested = self._predictions(all_test, map(whole, all_test), threshold.value)
        unseen = slice(len(plan.test))
        test = TagPredictions(plan.head, tested.targets[unseen], tested.outputs[unseen])
        return _Judged(threshold, validation, test, tested)

    def _predictions(
        self, rows: list[int], scores: Iterator[list[WordScores]], threshold: float
    ) -> Predictions:
        found = [tag_scores(own, self._labels, threshold) for own in scores]
        return TagPredictions.of(self._plan.head, self._plan.targets[rows], found)

    def _measure(self, by_seed: list[Predictions], rows: list[int]) -> Measured | None:
        if not rows:
            return None
        return measure(by_seed, self._plan.clusters(rows), self._problem.check_stop)
