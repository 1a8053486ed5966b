"""A number."""

from typing import TYPE_CHECKING

from probeserve.labels import Known, Truth, as_number
from probeserve.probes.heads.base import Faults, Head, Side
from probeserve.types import Scores

if TYPE_CHECKING:
    from torch import Tensor


class Regression(Head):
    name = "regression"
    calibration = "least_squares"
    metrics = ("r2", "rmse", "spearman")
    selects_by = "rmse"
    baseline = "mean_label"
    is_two_sided = is_standardised = True
    takes_dropout = False  # its noise would count as error
    num_outputs = 1

    def label_of(self, side: Side) -> None:
        return None

    def scores(self, outputs: list[float]) -> Scores:
        return {"value": outputs[0]}

    def read(self, scores: Scores) -> list[float]:
        return [scores["value"]]

    def by_label(self, scores: Scores) -> dict[str, float]:
        return {"value": scores["value"]}

    def predicted(self, scores: Scores) -> list[str]:
        return []

    def faults(self, scores: Scores, known: Known) -> Faults | None:
        target = None if known.truth is None else self.target(known.truth)
        return Faults([], [], abs(scores["value"] - target[0])) if target else None

    def target(self, truth: Truth) -> list[float] | None:
        number = as_number(truth) if isinstance(truth, str) else None
        return None if number is None else [number]

    def losses(self, outputs: "Tensor", targets: "Tensor") -> "Tensor":
        return (outputs[..., 0] - targets).square() / 2

    def slopes(self, outputs: list[float], target: float) -> list[float]:
        return [outputs[0] - target]

    def margins(self, targets: "Tensor") -> "Tensor":
        return targets[:, None]

    def dispersion(self, loss: float) -> float:
        return 2 * loss + 1e-9  # the variance of the misses
