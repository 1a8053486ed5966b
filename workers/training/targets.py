"""Labels as the fits need them, and the fits' outputs as the metrics need them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from planning.plans import Plan
from probeserve.errors import InvalidInput
from workers.evaluation.heads import constant_guess, predictions_of
from workers.evaluation.heads.base import Predictions
from workers.fitting.problem import Fit

# In standard deviations. Further out, as timestamps are, fp32 rounds away what was learned.
_FAR_FROM_ZERO = 100


class Targets:
    """A regression is fitted on standardised values."""

    def __init__(self, plan: Plan, rows: Sequence[int]) -> None:
        """`rows` has, for each text, the row whose label it bears."""
        self._head, self._is_scaled = plan.head, plan.head.is_standardised
        self._values = plan.targets[list(rows)]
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
        return predictions_of(self._head, self._values[list(rows)], linked)

    def constant(self, rows: Sequence[int]) -> Predictions:
        outputs = np.tile(constant_guess(self._head, self._train), (len(rows), 1))
        return predictions_of(self._head, self._values[list(rows)], outputs)
