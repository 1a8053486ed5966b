"""Counting what a probe said of a job's rows."""

from collections import Counter

from probeserve.probes.heads import Head
from probeserve.types import Prediction
from schemas.scoring_jobs import Totals


class Counting:
    def __init__(self, head: Head) -> None:
        self._head = head
        self._labels = Counter(dict.fromkeys(head.labels, 0))
        self._decisions: dict[str, int] = {}

    def add(self, prediction: Prediction) -> None:
        self._labels.update(self._head.predicted(prediction))
        for decision in ("flagged", "review"):
            if (is_made := prediction.get(decision)) is not None:
                self._decisions[decision] = self._decisions.get(decision, 0) + bool(is_made)

    def totals(self) -> Totals:
        flagged, review = map(self._decisions.get, ("flagged", "review"))
        return Totals(by_label=self._labels, num_flagged=flagged, num_review=review)
