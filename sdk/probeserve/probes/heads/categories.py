"""Categories, of which any number may apply. Each has one output, its own log-odds."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from probeserve.labels import UNKNOWN, Known, Truth, answers, coded, named
from probeserve.probes.heads.base import THRESHOLD_METRICS, Faults, Head, Question, Side, Value
from probeserve.probes.heads.classes import TwoClasses
from probeserve.types import Explanation, Peak, Prediction, Scores, Threshold

if TYPE_CHECKING:
    from torch import Tensor


class Categories(Head):
    name = "multi_label"
    calibration = "platt_for_each"
    metrics = ("auroc", "macro_f1", "accuracy", "log_loss", "ece")
    activation = "sigmoid"
    changed_by_thresholds = (*THRESHOLD_METRICS, "accuracy", "macro_f1", "f1")

    @property
    def categories(self) -> list[str]:
        return self.labels

    @property
    def target_shape(self) -> tuple[int, ...]:
        return (len(self.labels),)

    def outputs_with(self, output: int) -> range:
        return range(output, output + 1)

    def winner(self, outputs: list[float], thresholds: Sequence[Threshold] = ()) -> Side:
        """The one that is furthest above its threshold, or nearest to it."""
        if thresholds:
            pairs = zip(outputs, thresholds, strict=True)
            outputs = [output - _log_odds(threshold["value"]) for output, threshold in pairs]
        return super().winner(outputs)

    def sought(self, side: Side) -> list[Side]:
        return list(map(Side, range(self.num_outputs)))

    def scores(self, outputs: list[float]) -> Scores:
        chances = dict(zip(self.labels, map(_chance, outputs), strict=True))
        return {"labels": [c for c in chances if chances[c] > 0.5], "probabilities": chances}

    def read(self, scores: Scores) -> list[float]:
        return [_log_odds(scores["probabilities"][category]) for category in self.labels]

    def judge(self, scores: Scores, thresholds: Sequence[Threshold]) -> Scores:
        if thresholds:
            chances = scores["probabilities"]
            scores["labels"] = [t["label"] for t in thresholds if chances[t["label"]] > t["value"]]
        return super().judge(scores, thresholds)

    def with_details(
        self, found: Prediction, peaks: Mapping[Side, Peak], explained: Mapping[Side, Explanation]
    ) -> Prediction:
        if peaks:
            found["peaks"] = {label: peaks[self.side_of(label)] for label in found["labels"]}
        if explained:
            found["explanations"] = {self.labels[s.output]: one for s, one in explained.items()}
        return found

    def on_the_wire(self, by_label: dict[str, Value]) -> tuple[None, dict[str, Value]]:
        return None, by_label

    def predicted(self, scores: Scores) -> list[str]:
        return scores["labels"]

    def is_flagged(self, scores: Scores, label: str) -> bool:
        return label in scores["labels"]

    def faults(self, scores: Scores, known: Known) -> Faults | None:
        target = None if known.truth is None else self.target(known.truth)
        said = {c: y for c, y in zip(self.labels, target or (), strict=False) if y != UNKNOWN}
        if not said:
            return None
        passed, chances = scores["labels"], scores["probabilities"]
        return Faults(
            missed=[category for category in said if said[category] and category not in passed],
            false_alarms=[category for category in passed if said.get(category) == 0],
            size=max(abs(chances[category] - answer) for category, answer in said.items()),
        )

    def unscored(self, truth: Truth) -> set[str]:
        return set(named(truth)).difference(self.labels)

    def target(self, truth: Truth) -> list[float] | None:
        """A lone class that is no category says nothing of them."""
        if isinstance(truth, str) and truth not in self.labels:
            return None
        return [*coded(answers(truth, self.labels))]

    def losses(self, outputs: "Tensor", targets: "Tensor") -> "Tensor":
        """A sum, so that a penalty weighs on each category as it would on that one alone."""
        against = outputs * (1 - 2 * targets.clamp(min=0))
        return (against.logaddexp(outputs.new_zeros(())) * (targets != UNKNOWN)).sum(-1)

    def slopes(self, outputs: list[float], target: list[int]) -> list[float]:
        pairs = zip(outputs, target, strict=True)
        return [0.0 if y == UNKNOWN else _chance(output) - y for output, y in pairs]

    def margins(self, targets: "Tensor") -> "Tensor":
        return (4.0 * targets - 2).masked_fill(targets == UNKNOWN, math.nan)

    def questions(self, targets: "Tensor") -> Iterator[Question]:
        for k, category in enumerate(self.labels):
            known = targets[:, k] != UNKNOWN
            yield Question(as_classes(category), known, slice(k, k + 1), targets[known, k].long())


def as_classes(category: str) -> TwoClasses:
    return TwoClasses([f"not {category}", category])


def _chance(output: float) -> float:
    odds = math.exp(-abs(output))
    return (1 if output > 0 else odds) / (1 + odds)


def _log_odds(chance: float) -> float:
    return math.log(max(chance, 1e-300)) - math.log(max(1 - chance, 1e-17))
