"""A head: what a form's outputs mean, and how they are judged against a row's label."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, TypeVar

from probeserve.labels import Known, Truth
from probeserve.types import Explanation, HeadName, Peak, Prediction, Scores, Threshold

if TYPE_CHECKING:
    from torch import Tensor

Value = TypeVar("Value")

THRESHOLD_METRICS = ("fpr", "recall", "precision")


class Side(NamedTuple):
    """One of a form's outputs, read upwards or downwards."""

    output: int
    sign: int = 1


class Faults(NamedTuple):
    """Of one prediction."""

    missed: list[str]  # labels that the row has, and the probe does not give
    false_alarms: list[str]  # the reverse
    size: float  # to sort by: larger is further from the truth


class Question(NamedTuple):
    """Some outputs that can be fitted apart from the others, and the rows that answer them."""

    head: "Head"
    rows: "Tensor | slice"
    outputs: slice
    targets: "Tensor"

    def of(self, outputs: "Tensor") -> "Tensor":
        """[..., N, K] to its own rows and outputs."""
        return outputs[..., self.rows, self.outputs]


@dataclass(frozen=True)
class Head(ABC):
    """The defaults suit a head that asks one question, with an output for each label."""

    name: ClassVar[HeadName]
    metrics: ClassVar[tuple[str, ...]]
    calibration: ClassVar[Literal["platt", "platt_for_each", "least_squares"]]
    selects_by: ClassVar[str] = "log_loss"
    baseline: ClassVar[Literal["majority_class", "mean_label", "every_word"]] = "majority_class"
    activation: ClassVar[Literal["softmax", "sigmoid"]] = "softmax"
    changed_by_thresholds: ClassVar[tuple[str, ...]] = THRESHOLD_METRICS
    is_relative: ClassVar[bool] = False  # adding the same to every output changes nothing
    is_two_sided: ClassVar[bool] = False  # a lower output speaks for something too
    is_standardised: ClassVar[bool] = False  # it is fitted on targets of mean 0 and variance 1
    takes_dropout: ClassVar[bool] = True
    is_per_token: ClassVar[bool] = False  # it tags passages, and has no outputs for a whole text

    labels: list[str]

    @property
    def target_shape(self) -> tuple[int, ...]:
        return ()

    @property
    def num_outputs(self) -> int:
        return len(self.labels)

    @property
    def categories(self) -> list[str]:
        """The labels that each have a threshold, a peak and an explanation of their own."""
        return []

    def require_whole_text(self, feature: str, field: str | None = None) -> None:
        """Raises, naming the feature, unless the head gives one answer for a whole text."""
        return

    def outputs_with(self, output: int) -> range:
        """Those that answer the same question."""
        return range(self.num_outputs)

    def winner(self, outputs: list[float], thresholds: Sequence[Threshold] = ()) -> Side:
        """What stands behind the prediction."""
        return Side(outputs.index(max(outputs)))

    def sought(self, side: Side) -> list[Side]:
        """What is explained, or has its peak found, when this side is asked for."""
        return [side]

    def label_of(self, side: Side) -> str | None:
        return self.labels[side.output]

    def side_of(self, label: str) -> Side:
        return Side(self.labels.index(label))

    # Predictions

    @abstractmethod
    def scores(self, outputs: list[float]) -> Scores: ...

    @abstractmethod
    def read(self, scores: Scores) -> list[float]:
        """What `link` gave, from a stored prediction."""

    def judge(self, scores: Scores, thresholds: Sequence[Threshold]) -> Scores:
        """Adds `flagged`, and `review` where there is a band for it."""
        if not thresholds:
            return scores
        chances = scores["probabilities"]
        scores["flagged"] = any(chances[one["label"]] > one["value"] for one in thresholds)
        floors = {t["label"]: x for t in thresholds if (x := t.get("review_value")) is not None}
        if floors:
            is_doubtful = any(chances[label] > floor for label, floor in floors.items())
            scores["review"] = is_doubtful and not scores["flagged"]
        return scores

    def with_details(
        self, found: Prediction, peaks: Mapping[Side, Peak], explained: Mapping[Side, Explanation]
    ) -> Prediction:
        """Adds whatever it reports beyond the winner's peak and explanation."""
        return found

    def on_the_wire(self, by_label: dict[str, Value]) -> tuple[Value | None, dict[str, Value]]:
        """For a pair of fields such as `threshold` and `thresholds`. The latest one counts."""
        return next(reversed(by_label.values()), None), {}

    def by_label(self, scores: Scores) -> dict[str, float]:
        return scores["probabilities"]

    def predicted(self, scores: Scores) -> list[str]:
        return [scores["label"]]

    def is_flagged(self, scores: Scores, label: str) -> bool:
        flagged = scores.get("flagged")
        return label in self.predicted(scores) if flagged is None else flagged

    def faults(self, scores: Scores, known: Known) -> Faults | None:
        """None if the row cannot judge it. What either leaves unknown is not right or wrong."""
        if not isinstance(truth := known.truth, str) or truth not in self.labels:
            return None
        size = 1 - scores["probabilities"][truth]
        is_right = scores["label"] == truth
        return Faults([], [], size) if is_right else Faults([truth], [scores["label"]], size)

    def unscored(self, truth: Truth) -> set[str]:
        """What a row that has a target also speaks of, and the probe does not."""
        return set()

    # Fitting

    @abstractmethod
    def target(self, truth: Truth) -> list[float] | None:
        """A row's answer to each question; None if its label means nothing to this head."""

    @abstractmethod
    def losses(self, outputs: "Tensor", targets: "Tensor") -> "Tensor":
        """[M, B, K] and [B, ...] to [M, B]."""

    @abstractmethod
    def slopes(self, outputs: list[float], target: Any) -> list[float]:
        """Of one row's loss, along each output."""

    @abstractmethod
    def margins(self, targets: "Tensor") -> "Tensor":
        """[N, K] targets for least squares, near the scale of the outputs. An unknown is NaN."""

    def questions(self, targets: "Tensor") -> Iterator[Question]:
        yield Question(self, slice(None), slice(None), targets)

    def dispersion(self, loss: float) -> float:
        """What losses are divided by to make them log-likelihoods, given a good fit's."""
        return 1.0

    def link(self, outputs: "Tensor") -> "Tensor":
        """[..., K] to what the metrics read: log-probabilities of classes, log-odds, or values."""
        return outputs

    def logits(self, outputs: "Tensor", dim: int = -1) -> "Tensor":
        """K outputs to one logit for each label."""
        return outputs

    def from_logits(self, by_label: "Tensor") -> "Tensor":
        """The reverse, along the first axis."""
        return by_label
