"""A tagging probe's predictions against a job's known tags. Only their tallies are kept."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from probeserve import types
from probeserve.errors import listed
from probeserve.tags.strings import Placed
from probeserve.tags.tallies import Tally, tally
from schemas.base import Notice, notice
from schemas.evaluations import LabelEvaluation
from schemas.probes import ProbeCard
from schemas.rows import RowFacts
from workers.evaluation.bootstrap import Measured, measure
from workers.evaluation.heads.base import Array, Subset
from workers.evaluation.heads.tags import TagPredictions
from workers.scoring.labelled import Labelled

_MOST_EXAMPLES = 10


@dataclass(frozen=True)
class _Tallied(TagPredictions):
    """`outputs` has each row's tally, and `targets` whether it has a known tag."""

    by_label: dict[str, Subset] = field(default_factory=dict)

    @cached_property
    def tallies(self) -> Array:
        return self.outputs

    @cached_property
    def questions(self) -> dict[str | None, Subset]:
        found: dict[str | None, Subset] = {None: Subset(np.arange(len(self.targets)), self)}
        found.update(self.by_label.items())
        return found

    def answers(self, labels: list[str]) -> NDArray[Any]:
        return self.targets


class LabelledTags(Labelled):
    def __init__(self, card: ProbeCard) -> None:
        super().__init__(card)
        self._tallies = array("i")
        # A row's place among `rows`, and its tally: only where it has or is given that label.
        self._by_label = {label: array("i") for label in card.labels}
        self._num_untagged = self._num_only_labelled = 0
        self._unknown = Counter[str]()

    def add(self, index: int, row: RowFacts, prediction: types.Scores) -> None:
        if row.tags is None:
            self._num_untagged += 1
            self._num_only_labelled += row.truth is not None
            return
        known, found = _by_label(row.tags), _by_label(prediction["tags"])
        for label in dict.fromkeys([*known, *found]):
            if label in self._by_label:
                self._by_label[label].extend([len(self.rows), *tally(known[label], found[label])])
            else:
                is_listed = label in self._unknown or len(self._unknown) < _MOST_EXAMPLES
                counted_as = label if is_listed else next(iter(self._unknown))
                self._unknown[counted_as] += len(known[label])
        self._tallies.extend(tally(row.tags, prediction["tags"]))
        self._note(index, row)

    def measure(self, check_stop: Callable[[], None], part: slice = slice(None)) -> Measured:
        start, stop, _ = part.indices(len(self.rows))
        by_label = {}
        for label, values in self._by_label.items():
            own = np.reshape(values, (-1, 1 + len(Tally._fields)))
            own = own[(start <= own[:, 0]) & (own[:, 0] < stop)]
            rows = own[:, 0].astype(np.int64) - start
            by_label[label] = Subset(rows, self._tallied(own[:, 1:], only=label))
        tallies = np.reshape(self._tallies, (len(self.rows), -1))[part]
        whole = self._tallied(tallies, by_label=by_label)
        measured = measure([whole], self._links.clusters(part), check_stop)
        # The rows that were left out of a label's figures add nothing to them, but they count.
        found = measured.evaluation.by_label
        absent = LabelEvaluation(num_rows=0, num_positives=0, metrics={})
        measured.evaluation.by_label = {
            label: found.get(label, absent).model_copy(update={"num_rows": stop - start})
            for label in self.card.labels
        }
        return measured

    def is_comparable(self, other: Labelled) -> bool:
        """The figures are of all the known tags, whichever labels each probe has."""
        return other.card.head.is_per_token and self.rows == other.rows

    def warnings(self) -> Iterator[Notice]:
        if self._unknown:
            fact = f"{self._unknown.total()} tags have labels that {self.card.id} does not know"
            effect = "they count as missed, though their characters may be found"
            example = f"such as {listed(self._unknown)}"
            yield notice("unknown_labels", f"{fact}, {example}; {effect}")
        if self._num_untagged and (self.rows or self._num_only_labelled):
            fact = f"{self._num_untagged} rows have no `tags`, so they cannot judge {self.card.id}"
            yield notice("tags_missing", f"{fact}; an empty list says that a row has none")

    def _tallied(self, tallies: NDArray[Any], **more: Any) -> _Tallied:
        has_tags = tallies[:, Tally._fields.index("known_tags")] > 0
        return _Tallied(self.card.head, has_tags, tallies.astype(float), **more)


def _by_label(tags: Sequence[Placed]) -> dict[str, list[Placed]]:
    found = defaultdict(list)
    for tag in tags:
        found[tag["label"]].append(tag)
    return found
