"""Tags. Each token has an output for no tag, one for each label, and one for a tag's beginning."""

from typing import TYPE_CHECKING, Any, NoReturn

from probeserve.errors import InvalidInput
from probeserve.labels import Known, Truth
from probeserve.probes.heads.base import Faults, Head
from probeserve.tags.tallies import unmatched
from probeserve.types import Scores

if TYPE_CHECKING:
    from torch import Tensor

NO_TAG = 0  # a token's class; the labels follow


class Tags(Head):
    name = "tagging"
    metrics = ("char_f1", "char_f1_by_text", "char_precision", "char_recall", "exact_f1", "mean_f1")
    selects_by = "mean_f1"
    baseline = "every_word"
    changed_by_thresholds = metrics
    is_per_token = True

    @property
    def num_outputs(self) -> int:
        return len(self.labels) + 2

    @property
    def categories(self) -> list[str]:
        return self.labels

    def require_whole_text(self, feature: str, field: str | None = None) -> NoReturn:
        reason = f"{feature} needs one answer for a whole text, and a tagging probe marks passages"
        error = InvalidInput("task_unsupported", reason)
        raise error.at(field) if field else error

    def link(self, outputs: "Tensor") -> "Tensor":
        """To [..., K + 1] chances: of each label, and then that a tag begins."""
        chances = outputs[..., 1:].sigmoid()
        chances[..., :-1] = outputs[..., :-1].softmax(-1)[..., 1:]
        return chances

    def losses(self, outputs: "Tensor", targets: "Tensor") -> "Tensor":
        """`targets` [T, 2] has each token's class, and whether a tag begins with it."""
        classes, begins = targets.unbind(1)
        chosen = classes.expand(len(outputs), -1)[..., None]
        of_class = -outputs[..., :-1].log_softmax(-1).gather(-1, chosen)[..., 0]
        against = outputs[..., -1] * (1 - 2 * begins)
        return of_class + against.logaddexp(outputs.new_zeros(())) * (classes != NO_TAG)

    def predicted(self, scores: Scores) -> list[str]:
        return scores["labels"]

    def is_flagged(self, scores: Scores, label: str) -> bool:
        return label in scores["labels"]

    def faults(self, scores: Scores, known: Known) -> Faults | None:
        if known.tags is None:
            return None
        missed = [tag["label"] for tag in unmatched(known.tags, scores["tags"])]
        false_alarms = [tag["label"] for tag in unmatched(scores["tags"], known.tags)]
        return Faults(missed, false_alarms, len(missed) + len(false_alarms))

    def target(self, truth: Truth) -> None:
        """A whole text's label says nothing of its passages."""

    def scores(self, outputs: list[float]) -> NoReturn:
        self.require_whole_text("this")

    def read(self, scores: Scores) -> NoReturn:
        self.require_whole_text("this")

    def slopes(self, outputs: list[float], target: Any) -> NoReturn:
        self.require_whole_text("this")

    def margins(self, targets: "Tensor") -> NoReturn:
        self.require_whole_text("this")
