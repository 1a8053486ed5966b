"""Heads: the link, loss, calibration and metrics of each kind of target.

The API reads them too, so they reach torch only through the tensors that they are given.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

from probeserve.labels import Truth, answers
from probeserve.types import HeadName, Scores

if TYPE_CHECKING:
    from torch import Tensor

UNKNOWN = -1  # a category's target, beside 0 and 1


class Side(NamedTuple):
    """One of a form's outputs, read upwards or downwards."""

    output: int
    sign: int = 1


@dataclass(frozen=True)
class Head(ABC):
    name: ClassVar[HeadName]
    calibration: ClassVar[Literal["platt", "platt_for_each", "least_squares"]]
    metrics: ClassVar[tuple[str, ...]]
    selects_by: ClassVar[str]
    baseline: ClassVar[Literal["majority_class", "mean_label"]]
    is_relative: ClassVar[bool] = False  # adding the same to every output changes nothing

    labels: list[str]

    @property
    def num_outputs(self) -> int:
        return 1

    @abstractmethod
    def scores(self, outputs: list[float]) -> Scores: ...

    @abstractmethod
    def link(self, outputs: "Tensor") -> "Tensor":
        """[..., K] to what the metrics read: log-probabilities of classes, log-odds, or values."""

    @abstractmethod
    def read(self, prediction: Scores) -> list[float]:
        """What `link` gave, from a stored prediction."""

    @abstractmethod
    def target(self, label: Truth) -> float | list[int] | None:
        """A row's label as the loss takes it; None if it means nothing to this head."""

    @abstractmethod
    def losses(self, outputs: "Tensor", targets: "Tensor") -> "Tensor":
        """[M, B, K] and [B, ...] to [M, B]."""

    @abstractmethod
    def slopes(self, outputs: list[float], target: Any) -> list[float]:
        """Of one row's loss, along each output."""

    def winner(self, outputs: list[float]) -> Side:
        """What stands behind the prediction, and so what an explanation is of."""
        return Side(0)

    def label_of(self, side: Side) -> str | None:
        return None

    def side_of(self, label: str) -> Side:
        """What speaks for a class."""
        return Side(self.labels.index(label))


class Regression(Head):
    name = "regression"
    calibration = "least_squares"
    metrics = ("r2", "rmse", "spearman")
    selects_by = "rmse"
    baseline = "mean_label"

    def scores(self, outputs: list[float]) -> Scores:
        return {"value": outputs[0]}

    def link(self, outputs: "Tensor") -> "Tensor":
        return outputs

    def read(self, prediction: Scores) -> list[float]:
        return [prediction["value"]]

    def target(self, label: Truth) -> float | None:
        return as_number(label) if isinstance(label, str) else None

    def losses(self, outputs: "Tensor", targets: "Tensor") -> "Tensor":
        return (outputs[..., 0] - targets).square() / 2

    def slopes(self, outputs: list[float], target: float) -> list[float]:
        return [outputs[0] - target]


class _Labelled(Head):
    """One output for each label, unless a kind says otherwise."""

    selects_by = "log_loss"
    baseline = "majority_class"

    @property
    def num_outputs(self) -> int:
        return len(self.labels)

    def winner(self, outputs: list[float]) -> Side:
        return Side(outputs.index(max(outputs)))

    def label_of(self, side: Side) -> str:
        return self.labels[side.output]


class Classes(_Labelled):
    """One logit for each class."""

    name = "classification"
    calibration = "platt"
    metrics = ("accuracy", "auroc", "macro_f1", "log_loss", "ece")
    is_relative = True

    def logits(self, outputs: "Tensor", dim: int = -1) -> "Tensor":
        """K outputs to C logits. A class with no output of its own comes first, at zero."""
        shape = list(outputs.shape)
        shape[dim] = len(self.labels)
        logits = outputs.new_zeros(shape)
        logits.narrow(dim, -self.num_outputs, self.num_outputs).copy_(outputs)
        return logits

    def scores(self, outputs: list[float]) -> Scores:
        chances = dict(zip(self.labels, self._chances(outputs), strict=True))
        label = self.label_of(self.winner(outputs))
        return {"label": label, "probabilities": chances}

    def link(self, outputs: "Tensor") -> "Tensor":
        return self.logits(outputs).log_softmax(-1)

    def read(self, prediction: Scores) -> list[float]:
        return [math.log(max(prediction["probabilities"][c], 1e-300)) for c in self.labels]

    def target(self, label: Truth) -> float | None:
        return self._indices.get(label) if isinstance(label, str) else None

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {label: at for at, label in enumerate(self.labels)}

    def losses(self, outputs: "Tensor", targets: "Tensor") -> "Tensor":
        logs = self.logits(outputs.mT, 1).log_softmax(1)  # over a short last axis it is slow
        return -logs.gather(1, targets.expand(len(logs), 1, -1))[:, 0]

    def slopes(self, outputs: list[float], target: float) -> list[float]:
        by_class = [chance - (k == target) for k, chance in enumerate(self._chances(outputs))]
        return by_class[-self.num_outputs :]

    def _chances(self, outputs: list[float]) -> list[float]:
        logits = [0.0] * (len(self.labels) - self.num_outputs) + outputs
        top = max(logits)
        odds = [math.exp(logit - top) for logit in logits]
        total = sum(odds)
        return [odd / total for odd in odds]


class TwoClasses(Classes):
    """One output: the log-odds of the second class."""

    is_relative = False

    @property
    def num_outputs(self) -> int:
        return 1

    def winner(self, outputs: list[float]) -> Side:
        return Side(0, 1 if outputs[0] > 0 else -1)

    def label_of(self, side: Side) -> str:
        return self.labels[side.sign > 0]

    def side_of(self, label: str) -> Side:
        return Side(0, 1 if label == self.labels[1] else -1)


class Categories(_Labelled):
    """Any number may apply. Each has one output, its own log-odds."""

    name = "multi_label"
    calibration = "platt_for_each"
    metrics = ("auroc", "macro_f1", "accuracy", "log_loss", "ece")

    def of_one(self, category: str) -> TwoClasses:
        return TwoClasses([f"not {category}", category])

    def scores(self, outputs: list[float]) -> Scores:
        chances = dict(zip(self.labels, map(_chance, outputs), strict=True))
        return {"labels": [c for c in chances if chances[c] > 0.5], "probabilities": chances}

    def link(self, outputs: "Tensor") -> "Tensor":
        return outputs

    def read(self, prediction: Scores) -> list[float]:
        return [log_odds(prediction["probabilities"][category]) for category in self.labels]

    def target(self, label: Truth) -> list[int] | None:
        """A lone class that is no category says nothing of them."""
        if isinstance(label, str) and label not in self.labels:
            return None
        return [UNKNOWN if one is None else int(one) for one in answers(label, self.labels)]

    def losses(self, outputs: "Tensor", targets: "Tensor") -> "Tensor":
        """A sum, so that a penalty weighs on each category as it would on that one alone."""
        against = outputs * (1 - 2 * targets.clamp(min=0))
        return (against.logaddexp(outputs.new_zeros(())) * (targets != UNKNOWN)).sum(-1)

    def slopes(self, outputs: list[float], target: list[int]) -> list[float]:
        pairs = zip(outputs, target, strict=True)
        return [0.0 if y == UNKNOWN else _chance(output) - y for output, y in pairs]


def _chance(output: float) -> float:
    odds = math.exp(-abs(output))
    return (1 if output > 0 else odds) / (1 + odds)


def log_odds(chance: float) -> float:
    return math.log(max(chance, 1e-300)) - math.log(max(1 - chance, 1e-17))


def as_number(label: str) -> float | None:
    try:
        number = float(label)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def make_head(name: HeadName, labels: list[str]) -> Head:
    if name == "regression":
        return Regression([])
    if name == "multi_label":
        return Categories(labels)
    return TwoClasses(labels) if len(labels) == 2 else Classes(labels)
