"""Fitting one spec at one layer, and measuring it. Test rows are read only after the fit."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from probeserve.errors import InvalidInput
from probeserve.types import Direction, Recipe
from schemas.evaluations import LOWER_IS_BETTER, Evaluation
from schemas.probes import Threshold
from schemas.specs import MeanSpec, Spec
from schemas.training import TrainRequest
from store.planning.plans import Plan
from workers.activations.layer import Activations
from workers.evaluation.bootstrap import Measured, measure
from workers.evaluation.metrics import Predictions
from workers.evaluation.thresholds import choose_threshold, with_flags
from workers.fitting.methods.registry import METHODS
from workers.fitting.problem import Fit, Holdout, Problem
from workers.training.directions import find_directions
from workers.training.monitors import Monitoring
from workers.training.targets import Targets


@dataclass(frozen=True)
class Trial:
    kept: Fit
    threshold: Threshold | None
    validation: Measured | None
    was_held_out: bool  # whether those rows can choose between probes
    long_validation: Measured | None  # a monitor's, which chooses in their place
    test: Measured | None
    test_with_overlap: Measured | None
    by_length: list[tuple[int, Evaluation]]
    directions: list[Direction]
    typical_norm: float
    fit_seconds: float
    memory_cuts: dict[str, int]

    def validation_loss(self, metric: str) -> tuple[float, float]:
        """Monitors often tie in AUROC, and then the log loss decides."""
        measured = self.long_validation or self.validation
        value = measured.value(metric) if measured else None
        if value is None or not self.was_held_out:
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
        checkpoint: Callable[[], None],
        monitoring: Monitoring | None = None,
    ) -> None:
        self._request, self._plan, self._monitoring = request, plan, monitoring
        self._memory_bytes, self._checkpoint = memory_bytes, checkpoint
        rows = monitoring.rows if monitoring else range(len(plan.rows))
        self.targets = Targets([str(plan.rows[at].label) for at in rows], plan.head, plan.train)
        self._seeds = range(request.seed, request.seed + request.num_seeds)

    def run(self, spec: Spec, activations: Activations) -> Trial:
        plan, targets, monitoring = self._plan, self.targets, self._monitoring
        problem = self._problem(activations, self._request.recipe, self._seeds, monitoring)
        started = time.perf_counter()
        fits = [targets.restore(fit) for fit in METHODS[spec.method].fit(spec, problem)]
        seconds = time.perf_counter() - started

        if not all(x.isfinite().all() for fit in fits for x in fit.form.tensors.values()):
            raise InvalidInput("fit_diverged", "the fit gave weights that are not finite")

        validated = plan.validation or plan.train
        held_out = [
            targets.predictions(validated, fit.validation[: len(validated)])  # mixes come after
            for fit in fits
            if fit.validation is not None
        ]
        set_aside = [
            targets.predictions(plan.threshold_only, outputs)
            for outputs in self._outputs(fits, activations, plan.threshold_only)
        ]
        thresholds: list[Threshold | None] = [None] * len(fits)
        if (rate := self._request.target_fpr) and (label := plan.positive_label) is not None:
            thresholds = [choose_threshold(p, label, rate) for p in set_aside or held_out]

        validation = self._measure(held_out, thresholds, validated)
        validation = validation or self._measure(set_aside, thresholds, plan.threshold_only)
        test, test_with_overlap = self._test(fits, thresholds, activations)
        form, by_length = fits[0].form, []
        if monitoring and test:
            buried = monitoring.by_length(form, thresholds[0], activations, targets)
            by_length = [(monitoring.mean_length(plan.test), test), *buried]
        return Trial(
            kept=replace(fits[0], by_model=None),  # which holds on to all that the fit used
            long_validation=monitoring.validate(fits[0], activations, targets)
            if monitoring
            else None,
            by_length=[(length, measured.evaluation) for length, measured in by_length],
            threshold=thresholds[0],
            validation=validation,
            was_held_out=bool(held_out),
            test=test,
            test_with_overlap=test_with_overlap,
            directions=find_directions(form, problem.train, plan.head, plan.positive_label),
            typical_norm=1 / problem.unit_scale,
            fit_seconds=seconds,
            memory_cuts=problem.memory_cuts,
        )

    def baselines(self, lengths_in_chars: Sequence[int]) -> dict[str, Measured]:
        """A probe that does not beat these has found nothing in the activations."""
        if not self._plan.test:
            return {}
        x = torch.tensor(lengths_in_chars).log()[:, None]
        lengths = Activations(x, x, x[:, 0], [1] * len(x), x[:, None].__getitem__)
        fit = METHODS["mean"].fit(MeanSpec(), self._problem(lengths, "tuned", self._seeds[:1]))[0]
        by_length = self._test([self.targets.restore(fit)], [None], lengths)[0]
        constant = self._measure([self.targets.constant(self._plan.test)], [None], self._plan.test)
        assert constant is not None
        assert by_length is not None
        return {self._plan.head.baseline: constant, "text_length": by_length}

    def _problem(
        self,
        activations: Activations,
        recipe: Recipe,
        seeds: Sequence[int],
        monitoring: Monitoring | None = None,
    ) -> Problem:
        plan, device, label = self._plan, activations.device, self._plan.positive_label
        train = plan.train + (monitoring.train if monitoring else [])
        rows = train + plan.validation + (monitoring.validation if monitoring else [])
        place = {row: at for at, row in enumerate(rows)}

        def holdout(seed: int) -> Holdout:
            if plan.validation or recipe == "fixed":
                return Holdout.marked(seed, len(train), len(rows), device)
            folds = monitoring.folds if monitoring else plan.folds(seed)
            return Holdout.crossed(seed, [[place[row] for row in fold] for fold in folds], device)

        return Problem(
            activations=activations.subset(rows),
            targets=self.targets.for_fitting(rows, device),
            head=plan.head,
            num_train=len(train),
            holdouts=[holdout(seed) for seed in seeds],
            recipe=recipe,
            positive=None if label is None else plan.head.labels.index(label),
            memory_bytes=self._memory_bytes,
            checkpoint=self._checkpoint,
        )

    def _test(
        self, fits: list[Fit], thresholds: list[Threshold | None], activations: Activations
    ) -> tuple[Measured | None, Measured | None]:
        """On the unseen test rows, and on all of them if some are not unseen."""
        unseen, rows = self._plan.test, self._plan.test + self._plan.overlap
        outputs = self._outputs(fits, activations, rows)

        def on(chosen: list[int]) -> Measured | None:
            by_seed = [self.targets.predictions(chosen, o[: len(chosen)]) for o in outputs]
            return self._measure(by_seed, thresholds, chosen)

        return on(unseen) if unseen else None, on(rows) if self._plan.overlap else None

    def _outputs(self, fits: list[Fit], activations: Activations, rows: list[int]) -> list[Tensor]:
        outputs = []
        for fit in fits if rows else []:
            self._checkpoint()
            outputs.append(activations.subset(rows).outputs(fit.form))
        return outputs

    def _measure(
        self, by_seed: list[Predictions], thresholds: list[Threshold | None], rows: list[int]
    ) -> Measured | None:
        if not by_seed:
            return None
        flagged = list(map(with_flags, by_seed, thresholds))
        return measure(flagged, self._plan.clusters(rows), self._checkpoint)
