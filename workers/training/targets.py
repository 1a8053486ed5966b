"""Labels as the fits need them, and the fits' outputs as the metrics need them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from planning.plans import Plan
from probeserve.errors import InvalidInput
from probeserve.probes.heads import Categories, Regression
from workers.evaluation.metrics import Predictions
from workers.fitting.problem import Fit

# In standard deviations. Further out, as timestamps are, fp32 rounds away what was learned.
_FAR_FROM_ZERO = 100


class Targets:
    """A regression is fitted on standardised values."""

    def __init__(self, plan: Plan, rows: Sequence[int]) -> None:
        """`rows` has, for each text, the row whose label it bears."""
        self._head, self._is_scaled = plan.head, isinstance(plan.head, Regression)
        self._values: NDArray[Any]
        if isinstance(plan.head, Categories):
            self._values = plan.answers[list(rows)]
        else:
            self._values = np.array([plan.head.target(str(plan.rows[at].label)) for at in rows])
        self._train = self._values[plan.train]
        self._mean, self._deviation = float(self._train.mean()), float(self._train.std()) or 1.0

    def for_fitting(self, rows: Sequence[int], device: torch.device) -> Tensor:
        values = torch.from_numpy(self._values[list(rows)])
        if self._is_scaled:
            values = ((values - self._mean) / self._deviation).float()
        return values.to(device)

    def restore(self, fit: Fit) -> Fit:
        """Puts the labels' units back."""
        if not self._is_scaled:
            return fit
        scale, shift, form = self._deviation, self._mean, fit.form
        if abs(shift) > _FAR_FROM_ZERO * scale:
            form = replace(form, bias=form.bias.double())  # and with it, the outputs
        validation = None if fit.validation is None else self.in_units(fit.validation)
        return replace(fit, form=form.rescaled(scale, shift), validation=validation)

    def in_units(self, outputs: Tensor) -> Tensor:
        return outputs.double() * self._deviation + self._mean if self._is_scaled else outputs

    def predictions(self, rows: Sequence[int], outputs: Tensor) -> Predictions:
        if not outputs.isfinite().all():
            raise InvalidInput("fit_diverged", "the fit gave scores that are not finite")
        linked = self._head.link(outputs.cpu().double()).numpy()
        return Predictions(self._head, self._values[list(rows)], linked)

    def constant(self, rows: Sequence[int]) -> Predictions:
        """What can be said without reading the text: the mean, or class frequencies."""
        train = self._train
        if isinstance(self._head, Categories):
            guess = np.log((train == 1).sum(0) / (train == 0).sum(0))
        else:
            guess = self._mean if self._is_scaled else np.log(np.bincount(train) / len(train))
        return Predictions(self._head, self._values[list(rows)], np.tile(guess, (len(rows), 1)))
