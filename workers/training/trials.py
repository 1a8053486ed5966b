"""Fitting one spec at one layer, and measuring it. Test rows are read only after the fit."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import torch
from torch import Tensor

from planning.plans import Plan
from probeserve.errors import InvalidInput
from probeserve.probes.directions import OfLayer
from probeserve.probes.forms.base import Form
from probeserve.types import Recipe, Split
from schemas.evaluations import LOWER_IS_BETTER
from schemas.probes import Threshold
from schemas.specs import MeanSpec, Spec
from schemas.tags import TagThreshold
from schemas.training import TrainRequest
from workers.activations.layer import Activations
from workers.evaluation.bootstrap import Measured
from workers.evaluation.heads.base import Predictions
from workers.evaluation.thresholds import choose_thresholds
from workers.fitting.bag_of_words import Words
from workers.fitting.methods.registry import METHODS
from workers.fitting.problem import Fit, Holdout, Problem, inverse
from workers.training.directions import find_directions
from workers.training.purposes import ByLength, Purpose
from workers.training.weighting import Weighting, measure_rows


class Fitted(NamedTuple):
    fits: list[Fit]  # one for each seed; a regression's are in standard deviations
    problem: Problem
    seconds: float


class HeldOut(NamedTuple):
    """The first seed's predictions on rows that it did not learn from."""

    split: Split
    rows: list[int]
    predictions: Predictions


@dataclass(frozen=True)
class Trial:
    kept: Fit
    validation: Measured | None
    was_held_out: bool  # whether those rows can choose between probes
    test: Measured | None
    test_with_overlap: Measured | None
    held_out: list[HeldOut]
    fit_seconds: float
    thresholds: list[Threshold] = field(default_factory=list)
    tag_threshold: TagThreshold | None = None
    long_validation: Measured | None = None  # a monitor's, which chooses in place of `validation`
    by_length: ByLength = field(default_factory=list)
    directions: list[OfLayer] = field(default_factory=list)
    memory_cuts: dict[str, int] = field(default_factory=dict)

    @property
    def chosen_on(self) -> Measured | None:
        return (self.long_validation or self.validation) if self.was_held_out else None

    def validation_loss(self, metric: str) -> tuple[float, float]:
        """Monitors often tie in AUROC, and then the log loss decides."""
        value = self.chosen_on.value(metric) if self.chosen_on else None
        if value is None:
            return math.inf, 0
        second = self.long_validation and self.long_validation.value("log_loss")
        return value if metric in LOWER_IS_BETTER else -value, second or 0


class Trials:
    """What every trial of a job shares: the rows, the labels and the folds."""

    def __init__(
        self,
        request: TrainRequest,
        plan: Plan,
        memory_bytes: int,
        check_stop: Callable[[], None],
        purpose: Purpose | None = None,
    ) -> None:
        self._request, self._plan, self._purpose = request, plan, purpose or Purpose(plan)
        self._memory_bytes, self._check_stop = memory_bytes, check_stop
        self.targets = self._purpose.targets
        self._seeds = range(request.seed, request.seed + request.num_seeds)

    def problem(self, activations: Activations) -> Problem:
        return self._problem(activations, self._request.recipe, self._seeds, self._purpose)

    def fit(self, spec: Spec, activations: Activations) -> Fitted:
        problem, started = self.problem(activations), time.perf_counter()
        fits = METHODS[spec.method].fit(spec, problem)
        return Fitted(fits, problem, time.perf_counter() - started)

    def judge(self, fitted: Fitted, by_layer: Sequence[Activations]) -> Trial:
        """`by_layer` has the layers that the fits read, in their order."""
        plan, targets, purpose = self._plan, self.targets, self._purpose
        validated = plan.validated
        weighting = None if fitted.fits[0].validation is None else self._weighting(validated)
        fits = fitted.fits
        if weighting:
            wanted = targets.for_fitting(validated, torch.device("cpu"))
            fits = [weighting.recalibrated(fit, plan.head, wanted) for fit in fits]
        fits = [targets.restore(fit) for fit in fits]
        activations = Activations.side_by_side(by_layer) if by_layer[1:] else by_layer[0]
        if not all(x.isfinite().all() for fit in fits for x in fit.form.tensors.values()):
            raise InvalidInput("fit_diverged", "the fit gave weights that are not finite")

        held_out = [
            targets.predictions(validated, fit.validation[: len(validated)])  # rows come first
            for fit in fits
            if fit.validation is not None
        ]
        aside = self._outputs(fits, activations, plan.threshold_only)
        set_aside = [targets.predictions(plan.threshold_only, outputs) for outputs in aside]
        thresholds: list[list[Threshold]] = [[] for _ in fits]
        rate = self._request.target_fpr
        if weighting and not (rate and set_aside):
            thresholds = [list(weighting.thresholds(p, plan.flagged, rate)) for p in held_out]
        elif rate:
            by_seed = set_aside or held_out
            thresholds = [list(choose_thresholds(p, plan.flagged, rate)) for p in by_seed]

        validation = self._measure(held_out, thresholds, validated)
        validation = validation or self._measure(set_aside, thresholds, plan.threshold_only)
        test, test_with_overlap = self._test(fits, thresholds, activations)
        splits = [HeldOut("validation", validated, p) for p in held_out[:1]]
        splits += [HeldOut("validation", plan.threshold_only, p) for p in set_aside[:1]]
        if tested := test_with_overlap or test:
            splits.append(HeldOut("test", plan.test + plan.overlap, tested.kept))
        form = fits[0].form
        by_length = test and purpose.by_length(form, thresholds[0], activations, test)
        return Trial(
            kept=replace(fits[0], by_model=None),  # which holds on to all that the fit used
            long_validation=purpose.validate(fits[0], activations),
            by_length=by_length or [],
            thresholds=thresholds[0],
            validation=validation,
            was_held_out=bool(held_out),
            test=test,
            test_with_overlap=test_with_overlap,
            directions=self._directions(form, by_layer),
            fit_seconds=fitted.seconds,
            memory_cuts=fitted.problem.memory_cuts,
            held_out=splits,
        )

    def baselines(self, lengths_in_chars: Sequence[int], words: Words) -> dict[str, Measured]:
        """A probe that does not beat these has found nothing in the activations."""
        plan, targets = self._plan, self.targets
        if not plan.test:
            return {}
        x = torch.tensor(lengths_in_chars).log()[:, None]
        lengths = Activations(x, x, x[:, 0], [1] * len(x), x[:, None].__getitem__)
        problem = self._problem(lengths, "tuned", self._seeds[:1], Purpose(plan))
        (fit,) = METHODS["mean"].fit(MeanSpec(), problem)
        by_length = lengths.subset(plan.test).outputs(fit.form)
        by_words = words.outputs(problem, plan.train + plan.validation, plan.test)
        predictions = {
            plan.head.baseline: targets.constant(plan.test),
            "text_length": targets.predictions(plan.test, targets.in_units(by_length)),
            "bag_of_words": targets.predictions(plan.test, targets.in_units(by_words)),
        }
        return {
            name: measure_rows(plan, plan.test, [p], [[]], self._check_stop)
            for name, p in predictions.items()
        }

    def _weighting(self, rows: list[int]) -> Weighting | None:
        weights = self._plan.weights(rows)
        return None if weights is None else Weighting(weights, self._plan.clusters(rows))

    def _directions(self, form: Form, by_layer: Sequence[Activations]) -> list[OfLayer]:
        plan, found = self._plan, []
        for slot, activations in enumerate(by_layer):
            train = activations.subset(self._purpose.train)
            directions = find_directions(form.at(slot), train, plan.head, plan.positive_label)
            found.append(OfLayer(directions, 1 / inverse(train.typical_norm)))
        return found

    def _problem(
        self, activations: Activations, recipe: Recipe, seeds: Sequence[int], purpose: Purpose
    ) -> Problem:
        plan, device, label = self._plan, activations.device, self._plan.positive_label
        train, rows = purpose.train, purpose.train + purpose.validation
        place = {row: at for at, row in enumerate(rows)}

        def holdout(seed: int) -> Holdout:
            if plan.validation or recipe == "fixed":
                return Holdout.marked(seed, len(train), len(rows), device)
            folds = [[place[row] for row in fold] for fold in purpose.folds(seed)]
            return Holdout.crossed(seed, folds, device)

        return Problem(
            activations=activations.subset(rows),
            targets=self.targets.for_fitting(rows, device),
            head=plan.head,
            num_train=len(train),
            holdouts=[holdout(seed) for seed in seeds],
            recipe=recipe,
            positive=None if label is None else plan.head.labels.index(label),
            memory_bytes=self._memory_bytes,
            check_stop=self._check_stop,
        )

    def _test(
        self, fits: list[Fit], thresholds: list[list[Threshold]], activations: Activations
    ) -> tuple[Measured | None, Measured | None]:
        """On the unseen test rows, and on all of them if some are not unseen."""
        unseen, rows = self._plan.test, self._plan.test + self._plan.overlap
        outputs = self._outputs(fits, activations, rows)

        def on(chosen: list[int]) -> Measured | None:
            by_seed = [self.targets.predictions(chosen, o[: len(chosen)]) for o in outputs]
            return self._measure(by_seed, thresholds, chosen)

        return on(unseen) if unseen else None, on(rows) if self._plan.overlap else None

    def _outputs(self, fits: list[Fit], activations: Activations, rows: list[int]) -> list[Tensor]:
        if not rows:
            return []
        outputs = []
        for fit in fits:
            self._check_stop()
            outputs.append(activations.subset(rows).outputs(fit.form))
        return outputs

    def _measure(
        self, by_seed: list[Predictions], thresholds: list[list[Threshold]], rows: list[int]
    ) -> Measured | None:
        if not by_seed:
            return None
        return measure_rows(self._plan, rows, by_seed, thresholds, self._check_stop)
