"""Classes, of which a text has exactly one."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from probeserve.labels import Truth
from probeserve.probes.heads.base import Head, Side
from probeserve.types import Scores, Threshold

if TYPE_CHECKING:
    from torch import Tensor


class Classes(Head):
    name = "classification"
    calibration = "platt"
    metrics = ("accuracy", "auroc", "macro_f1", "log_loss", "ece")
    is_relative = True

    def scores(self, outputs: list[float]) -> Scores:
        chances = dict(zip(self.labels, self._chances(outputs), strict=True))
        return {"label": str(self.label_of(self.winner(outputs))), "probabilities": chances}

    def read(self, scores: Scores) -> list[float]:
        return [math.log(max(scores["probabilities"][c], 1e-300)) for c in self.labels]

    def target(self, truth: Truth) -> list[float] | None:
        index = self._indices.get(truth) if isinstance(truth, str) else None
        return None if index is None else [index]

    def losses(self, outputs: "Tensor", targets: "Tensor") -> "Tensor":
        logs = self.logits(outputs.mT, 1).log_softmax(1)  # over a short last axis it is slow
        return -logs.gather(1, targets.expand(len(logs), 1, -1))[:, 0]

    def slopes(self, outputs: list[float], target: float) -> list[float]:
        by_class = [chance - (k == target) for k, chance in enumerate(self._chances(outputs))]
        return by_class[-self.num_outputs :]

    def margins(self, targets: "Tensor") -> "Tensor":
        with_an_output = targets.new_tensor(range(len(self.labels))[-self.num_outputs :])
        return 4.0 * (targets[:, None] == with_an_output) - 2

    def link(self, outputs: "Tensor") -> "Tensor":
        return self.logits(outputs).log_softmax(-1)

    def logits(self, outputs: "Tensor", dim: int = -1) -> "Tensor":
        """A class with no output of its own comes first, at zero."""
        shape = list(outputs.shape)
        shape[dim] = len(self.labels)
        logits = outputs.new_zeros(shape)
        logits.narrow(dim, -self.num_outputs, self.num_outputs).copy_(outputs)
        return logits

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {label: at for at, label in enumerate(self.labels)}

    def _chances(self, outputs: list[float]) -> list[float]:
        logits = [0.0] * (len(self.labels) - self.num_outputs) + outputs
        top = max(logits)
        odds = [math.exp(logit - top) for logit in logits]
        total = sum(odds)
        return [odd / total for odd in odds]


class TwoClasses(Classes):
    """One output: the log-odds of the second class."""

    is_relative = False
    is_two_sided = True
    num_outputs = 1

    def winner(self, outputs: list[float], thresholds: Sequence[Threshold] = ()) -> Side:
        return Side(0, 1 if outputs[0] > 0 else -1)

    def label_of(self, side: Side) -> str:
        return self.labels[side.sign > 0]

    def side_of(self, label: str) -> Side:
        return Side(0, 1 if label == self.labels[1] else -1)

    def from_logits(self, by_label: "Tensor") -> "Tensor":
        return by_label.diff(dim=0)
