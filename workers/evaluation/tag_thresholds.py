"""A threshold for tags, from held-out rows: for the best F1, or for a stated recall."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from probeserve.tags.decoding import WordScores, find_tags
from probeserve.tags.tallies import Tally, tally
from probeserve.types import Tag
from schemas.base import Notice, notice
from schemas.tags import TagThreshold
from workers.evaluation.heads.base import Array
from workers.evaluation.heads.tags import TagMetrics

_FOR_F1 = np.linspace(0.05, 0.9, 18)
_TIE = 0.003
# With true chances, F1 peaks at or below this. A peak above it gains little, and costs recall.
_HIGHEST_FOR_F1 = 0.5
_LOG_ODDS_FOR_RECALL, _HALVINGS = (-14.0, 6.0), 10
_MIN_MISSES = 3  # with fewer tags to miss, a threshold's true recall is little better than a guess


@dataclass(frozen=True)
class _Tallied(TagMetrics):
    by_row: Array

    @property
    def tallies(self) -> Array:
        return self.by_row


class TagSearch:
    def __init__(
        self,
        known: Sequence[Sequence[Tag]],
        scores: Sequence[Sequence[WordScores]],
        labels: Sequence[str],
        check_stop: Callable[[], None] = lambda: None,
    ) -> None:
        self._known, self._scores, self._labels = known, scores, labels
        self._check_stop = check_stop
        self._chances = [np.concatenate([one.tagged for one in own]) for own in scores]
        self._tallies: dict[tuple[int, int], Tally] = {}  # by row, and count of tagged words

    def choose(self, metric: str | None = None, target_recall: float | None = None) -> TagThreshold:
        metric = metric or "char_f1_by_text"  # a threshold only decides which words are tagged
        value = self._for_recall(target_recall) if target_recall else self._for_best(metric)
        num_tags = sum(map(len, self._known))
        return TagThreshold(value=value, target_recall=target_recall, num_tags=num_tags)

    def _for_best(self, metric: str) -> float:
        """Only texts with a known or a found tag count, or where tags are rare none would win."""

        def figure(threshold: float) -> float:
            tallied = self._at(threshold)
            return float(getattr(tallied, metric)(tallied.basis("char_f1")[None] * 1.0)[0])

        figures = np.array(list(map(figure, _FOR_F1)))
        # The middle of the curve's flat top, since noise would decide its highest point.
        ties = _FOR_F1[figures >= figures.max() - _TIE]
        return min(round(float(ties[len(ties) // 2]), 2), _HIGHEST_FOR_F1)

    def _for_recall(self, target: float) -> float:
        """The highest that reaches it, or that comes as near as any does."""

        def recall(log_odds: float) -> float:
            return float(self._at(expit(log_odds)).char_recall(np.ones((1, len(self._known))))[0])

        low, high = _LOG_ODDS_FOR_RECALL
        target = min(target, recall(low))
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            low, high = (middle, high) if recall(middle) >= target else (low, middle)
        return float(expit(low))

    def _at(self, threshold: float) -> _Tallied:
        self._check_stop()
        rows = range(len(self._known))
        return _Tallied(np.array([self._tally(row, threshold) for row in rows], float))

    def _tally(self, row: int, threshold: float) -> Tally:
        key = row, int((self._chances[row] > threshold).sum())
        if key not in self._tallies:
            found = find_tags(self._scores[row], self._labels, threshold)
            self._tallies[key] = tally(self._known[row], found)
        return self._tallies[key]


def recall_warnings(threshold: TagThreshold, recall: float, rows: str) -> Iterator[Notice]:
    """`recall` is what it reaches on the `rows` that set it."""
    if not (target := threshold.target_recall):
        return
    if recall < target:
        fact = f"no threshold reaches a recall of {target:g} on {rows}"
        hint = "tags in text that is cut or not pooled are never found"
        yield notice("recall_not_reached", f"{fact}, and the one used gives {recall:.3f}; {hint}")
    elif threshold.value > _HIGHEST_FOR_F1:
        fact = (
            f"a recall of {target:g} is reached on {rows} at a threshold of {threshold.value:.3g}"
        )
        effect = f"the default of at most {_HIGHEST_FOR_F1} would miss less"
        yield notice("threshold_above_default", f"{fact}, and {effect}")
    if (count := threshold.num_tags) < (needed := round(_MIN_MISSES / (1 - target))):
        need = f"a recall of {target:g} needs {needed} or more, or the true one may be far lower"
        yield notice("too_few_tags", f"the threshold was set on only {count} tags; {need}")
