"""Rows from a project are mostly hard ones. Their weights make a probe's numbers fit the pool."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from labelling.arrays import Indices, Values
from labelling.estimates import Sample
from planning.plans import Plan
from probeserve.probes.heads import Head
from probeserve.probes.heads.base import THRESHOLD_METRICS
from schemas.evaluations import Evaluation
from schemas.probes import Threshold
from workers.evaluation.bootstrap import Measured, measure
from workers.evaluation.heads.base import Predictions
from workers.evaluation.thresholds import clear_of_ties, with_flags
from workers.fitting.calibration import calibrate_on
from workers.fitting.problem import Fit


class Weighting(NamedTuple):
    """Of some held-out rows."""

    weights: Values
    clusters: Indices

    def recalibrated(self, fit: Fit, head: Head, targets: Tensor) -> Fit:
        assert fit.validation is not None
        counted = torch.from_numpy(self.weights > 0)
        weights = torch.from_numpy(self.weights)[counted]
        outputs = fit.validation[: len(counted)][counted]  # rows come first
        found = calibrate_on(head, outputs, targets[counted], weights / weights.mean())
        scale, shift = found.scale, found.shift
        rescaled = fit.converted(lambda form: form.rescaled(scale, shift))
        chosen = fit.hyperparameters | {"weighted_scale": found.typical_scale}
        return replace(rescaled, validation=fit.validation * scale + shift, hyperparameters=chosen)

    def thresholds(
        self, held_out: Predictions, labels: list[str], rate: float | None
    ) -> Iterator[Threshold]:
        """With no rate, those for the best F1."""
        for label in labels:
            sample = self._sample(held_out, label)
            negatives, value = sample.scores[~sample.is_positive], 0.5
            if rate and len(negatives):
                value = clear_of_ties(negatives, sample.threshold_for(rate))
            elif sample.has_both_answers:
                value = sample.chance_for_best_f1()
            fpr = sample.estimate(value).fpr
            yield Threshold(
                value=value,
                label=label,
                target_fpr=rate if fpr else None,
                num_negatives=len(negatives),
                expected_fpr=fpr and fpr.value,
                fpr_interval=fpr and fpr.interval,
            )

    def correct_intervals(
        self, evaluation: Evaluation, held_out: Predictions, thresholds: Sequence[Threshold]
    ) -> None:
        """A bootstrap never draws the heavy row that the sample happened to miss."""
        for threshold in thresholds:
            estimate = self._sample(held_out, threshold.label).estimate(threshold.value)
            metrics = evaluation.by_label.get(threshold.label, evaluation).metrics
            for name in metrics.keys() & THRESHOLD_METRICS:
                if share := getattr(estimate, name):
                    metrics[name].interval = share.interval

    def _sample(self, held_out: Predictions, label: str) -> Sample:
        chances, answers = held_out.chances([label])[:, 0], held_out.answers([label])[:, 0]
        return Sample.of(chances, answers.astype("int8"), self.weights, self.clusters)


def measure_rows(
    plan: Plan,
    rows: list[int],
    by_seed: list[Predictions],
    thresholds: list[list[Threshold]],
    check_stop: Callable[[], None],
) -> Measured:
    """With the rows' weights, if they have any."""
    flagged = list(map(with_flags, by_seed, thresholds))
    clusters, weights = plan.clusters(rows), plan.weights(rows)
    measured = measure(flagged, clusters, check_stop, weights)
    if weights is not None:
        Weighting(weights, clusters).correct_intervals(
            measured.evaluation, by_seed[0], thresholds[0]
        )
    return measured
