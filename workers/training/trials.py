"""Fitting one spec at one layer, and measuring it. Test rows are read only after the fit."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch

from probeserve.types import Direction, Recipe
from schemas.evaluations import LOWER_IS_BETTER
from schemas.probes import Threshold
from schemas.specs import MeanSpec, Spec
from schemas.training import Baseline, TrainRequest
from store.planning.plans import Plan
from workers.activations.layer import Activations
from workers.evaluation.bootstrap import Measured, measure
from workers.evaluation.thresholds import choose_threshold, with_flags
from workers.fitting.methods.registry import METHODS
from workers.fitting.problem import Fit, Holdout, Problem
from workers.training.directions import find_directions
from workers.training.targets import Targets


@dataclass(frozen=True)
class Trial:
    kept: Fit
    threshold: Threshold | None
    validation: Measured | None
    test: Measured | None
    test_with_overlap: Measured | None
    directions: list[Direction]
    typical_norm: float
    fit_seconds: float

    def validation_loss(self, metric: str) -> float:
        value = self.validation.value(metric) if self.validation else None
        if value is None:
            return float("inf")
        return value if metric in LOWER_IS_BETTER else -value


class Trials:
    """What every trial of a job shares: the rows, the labels and the folds."""

    def __init__(
        self, request: TrainRequest, plan: Plan, memory_bytes: int, checkpoint: Callable[[], None]
    ) -> None:
        self._request, self._plan = request, plan
        self._memory_bytes, self._checkpoint = memory_bytes, checkpoint
        self.targets = Targets([str(row.label) for row in plan.rows], plan.head, plan.train)
        self._seeds = range(request.seed, request.seed + request.num_seeds)

    def run(self, spec: Spec, activations: Activations) -> Trial:
        plan, targets = self._plan, self.targets
        problem = self._problem(activations, self._request.recipe, self._seeds)
        started = time.perf_counter()
        fits = [targets.restore(fit) for fit in METHODS[spec.method].fit(spec, problem)]
        seconds = time.perf_counter() - started

        validated = plan.validation or plan.train
        held_out = [
            targets.predictions(validated, f.validation) for f in fits if f.validation is not None
        ]
        thresholds: list[Threshold | None] = [None] * len(fits)
        if (rate := self._request.target_fpr) and plan.positive_label is not None:
            thresholds = [choose_threshold(p, plan.positive_label, rate) for p in held_out]
            held_out = list(map(with_flags, held_out, thresholds))
        test, test_with_overlap = self._test(fits, thresholds, activations)
        form = fits[0].form
        return Trial(
            kept=fits[0],
            threshold=thresholds[0],
            validation=measure(held_out, self._checkpoint) if held_out else None,
            test=test,
            test_with_overlap=test_with_overlap,
            directions=find_directions(form, problem.train, plan.head, plan.positive_label),
            typical_norm=1 / problem.unit_scale,
            fit_seconds=seconds,
        )

    def baselines(self, lengths_in_chars: Sequence[int]) -> list[Baseline]:
        """A probe that does not beat these has found nothing in the activations."""
        if not self._plan.test:
            return []
        x = torch.tensor(lengths_in_chars).log()[:, None]
        lengths = Activations(x, x, x[:, 0], [1] * len(x), x[:, None].__getitem__)
        fit = METHODS["mean"].fit(MeanSpec(), self._problem(lengths, "tuned", self._seeds[:1]))[0]
        by_length = self._test([self.targets.restore(fit)], [None], lengths)[0]
        assert by_length is not None
        constant = measure([self.targets.constant(self._plan.test)], self._checkpoint).evaluation
        return [
            Baseline(name=self._plan.head.baseline, test=constant),
            Baseline(name="text_length", test=by_length.evaluation),
        ]

    def _problem(self, activations: Activations, recipe: Recipe, seeds: Sequence[int]) -> Problem:
        plan, device = self._plan, activations.device
        rows = plan.train + plan.validation
        place = {row: at for at, row in enumerate(rows)}

        def holdout(seed: int) -> Holdout:
            if plan.validation or recipe == "fixed":
                return Holdout.marked(seed, len(plan.train), len(rows), device)
            folds = [[place[row] for row in fold] for fold in plan.folds(seed)]
            return Holdout.crossed(seed, folds, device)

        return Problem(
            activations=activations.subset(rows),
            targets=self.targets.for_fitting(rows, device),
            head=plan.head,
            num_train=len(plan.train),
            holdouts=[holdout(seed) for seed in seeds],
            recipe=recipe,
            memory_bytes=self._memory_bytes,
            checkpoint=self._checkpoint,
        )

    def _test(
        self, fits: list[Fit], thresholds: list[Threshold | None], activations: Activations
    ) -> tuple[Measured | None, Measured | None]:
        """On the unseen test rows, and on all of them if some are not unseen."""
        unseen, rows = self._plan.test, self._plan.test + self._plan.overlap
        outputs = []
        for fit in fits if rows else []:
            self._checkpoint()
            outputs.append(activations.subset(rows).outputs(fit.form))

        def on(chosen: list[int]) -> Measured:
            by_seed = (self.targets.predictions(chosen, o[: len(chosen)]) for o in outputs)
            return measure(list(map(with_flags, by_seed, thresholds)), self._checkpoint)

        return on(unseen) if unseen else None, on(rows) if self._plan.overlap else None
