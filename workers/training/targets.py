"""Labels as the fits need them, and the fits' outputs as the metrics need them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from probeserve.errors import InvalidInput
from probeserve.probes.forms.base import as_logits
from schemas.probes import count_outputs
from workers.evaluation.metrics import Predictions
from workers.fitting.problem import Fit


class Targets:
    def __init__(self, labels: Sequence[str], classes: list[str], train: Sequence[int]) -> None:
        self.classes = classes
        self.num_outputs = count_outputs(classes)
        index = {label: at for at, label in enumerate(classes)}
        self.values = np.array([index[label] if classes else float(label) for label in labels])
        self._train = self.values[list(train)]
        self._mean, self._deviation = float(self._train.mean()), float(self._train.std()) or 1.0

    def for_fitting(self, rows: Sequence[int], device: torch.device) -> Tensor:
        values = torch.from_numpy(self.values[list(rows)])
        if not self.classes:
            values = ((values - self._mean) / self._deviation).float()
        return values.to(device)

    def restore(self, fit: Fit) -> Fit:
        """A regression is fitted on standardised values; this puts the labels' units back."""
        if self.classes:
            return fit
        scale, shift = self._deviation, self._mean
        validation = None if fit.validation is None else fit.validation * scale + shift
        return replace(fit, form=fit.form.rescaled(scale, shift), validation=validation)

    def predictions(self, rows: Sequence[int], outputs: Tensor) -> Predictions:
        if not outputs.isfinite().all():
            raise InvalidInput("fit_diverged", "a fit gave scores that are not finite")
        outputs = outputs.cpu().double()
        outputs = as_logits(outputs).log_softmax(1) if self.classes else outputs[:, 0]
        return Predictions(self.values[list(rows)], outputs.numpy())

    def constant(self, rows: Sequence[int]) -> Predictions:
        """What can be said without reading the text: class frequencies, or the mean."""
        if not self.classes:
            return Predictions(self.values[list(rows)], np.full(len(rows), self._mean))
        shares = np.bincount(self._train, minlength=len(self.classes)) / len(self._train)
        return Predictions(self.values[list(rows)], np.tile(np.log(shares), (len(rows), 1)))
