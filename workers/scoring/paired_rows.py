"""A comparison job's rows: what changed on each, and one data set's worth as arrays."""

from array import array
from collections import Counter

import numpy as np

from planning.clusters import Links
from probeserve import types
from probeserve.labels import Truth, answers, applying, coded
from probeserve.types import Change
from schemas.probes import ProbeCard
from schemas.rows import RowFacts
from workers.evaluation.paired import PairedRows

# By the row's answer, and by whether the one probe that flags it is the candidate.
_CHANGES: dict[tuple[bool, bool], Change] = {
    (True, False): "lost",
    (True, True): "gained",
    (False, True): "newly_flagged",
    (False, False): "cleared",
}


class ProbePair:
    def __init__(self, cards: dict[str, ProbeCard], labels: list[str]) -> None:
        """`cards` are keyed as the request named them, with the candidate first."""
        self.cards, self.labels = cards, labels
        self.candidate, self.live = cards.values()
        self.known = {*self.candidate.labels, *self.live.labels}
        self._heads = {name: card.head for name, card in cards.items()}

    def answers(self, truth: Truth | None) -> list[bool | None] | None:
        """For each label. None if the row's own label means nothing to either probe."""
        truth = [] if truth is None else truth
        is_known = self.known.issuperset(applying(truth))
        if is_known or any(head.target(truth) is not None for head in self._heads.values()):
            return answers(truth, self.labels)
        return None

    def flags(self, predictions: dict[str, types.Prediction], label: str) -> list[bool]:
        return [head.is_flagged(predictions[name], label) for name, head in self._heads.items()]

    def changes(
        self, predictions: dict[str, types.Prediction], truth: Truth | None
    ) -> dict[str, Change]:
        found = {}
        for label, answer in zip(self.labels, self.answers(truth) or (), strict=False):
            now, before = self.flags(predictions, label)
            if answer is not None and now != before:
                found[label] = _CHANGES[answer, now]
        return found


class DatasetRows:
    """Arrays, for millions of rows."""

    def __init__(self, pair: ProbePair) -> None:
        self._pair, self._links = pair, Links()
        self._chances, self._flags, self._answers = array("d"), array("b"), array("b")
        self.num_rows = self.num_unlabelled = 0
        # By cause: `unknown_label`, or who could not score it (`probe`, `against` or `both`).
        self.left_out, self.examples = Counter[str](), dict[str, str]()

    def add(self, row: types.RowResult, facts: RowFacts) -> None:
        self.num_rows += 1
        if error := row.get("error"):
            field = str(error.get("field"))
            self._leave_out(field if field in ("probe", "against") else "both", error["message"])
        elif (said := self._pair.answers(facts.truth)) is None:
            self._leave_out("unknown_label", min({*applying(facts.truth or [])} - self._pair.known))
        else:
            self.num_unlabelled += facts.truth is None
            self._links.add(facts)
            self._answers.extend(coded(said))
            found = row["predictions"]
            for label in self._pair.labels:
                self._flags.extend(self._pair.flags(found, label))
                self._chances.extend(found[n]["probabilities"][label] for n in self._pair.cards)

    def _leave_out(self, cause: str, example: str) -> None:
        self.left_out[cause] += 1
        self.examples.setdefault(cause, example)

    def answering(self, label: str, answer: bool) -> PairedRows:
        at, shape = self._pair.labels.index(label), (-1, len(self._pair.labels), 2)
        chosen = np.reshape(self._answers, shape[:2])[:, at] == answer
        chances, flags = (np.reshape(x, shape)[chosen, at].T for x in (self._chances, self._flags))
        return PairedRows(chances, flags.astype(bool), self._links.clusters(chosen))
