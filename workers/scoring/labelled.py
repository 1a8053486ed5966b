"""A scoring job's predictions against its labels, over all its rows and for each data set."""

from abc import ABC, abstractmethod
from array import array
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from planning.clusters import Links
from probeserve import types
from probeserve.errors import listed
from schemas.base import Notice, notice
from schemas.evaluations import Evaluation
from schemas.probes import ProbeCard
from schemas.rows import RowFacts
from workers.evaluation.bootstrap import Measured, measure
from workers.evaluation.heads import predictions_of
from workers.evaluation.heads.base import Flags


class Labelled(ABC):
    """One probe's predictions on the rows that can judge it. Arrays, for millions of rows."""

    def __init__(self, card: ProbeCard) -> None:
        self.card, self.rows, self._links = card, array("q"), Links()

    @abstractmethod
    def add(self, index: int, row: RowFacts, prediction: types.Prediction) -> None: ...

    @abstractmethod
    def measure(self, check_stop: Callable[[], None], part: slice = slice(None)) -> Measured: ...

    @abstractmethod
    def is_comparable(self, other: "Labelled") -> bool: ...

    @abstractmethod
    def warnings(self) -> Iterator[Notice]:
        """Of the rows that could not judge it."""

    def by_dataset(
        self, places: Mapping[str, range], whole: Measured, check_stop: Callable[[], None]
    ) -> dict[str, Evaluation]:
        """`places` has each data set's rows in the job."""
        found = {}
        for dataset, rows in places.items():
            start, end = np.searchsorted(self.rows, [rows.start, rows.stop]).tolist()
            if end - start == len(self.rows):
                found[dataset] = whole.evaluation
            elif end > start:
                found[dataset] = self.measure(check_stop, slice(start, end)).evaluation
        return found

    def _note(self, index: int, row: RowFacts) -> None:
        self.rows.append(index)
        self._links.add(row)


class LabelledPredictions(Labelled):
    """Of a probe that gives one answer for a whole text."""

    def __init__(self, card: ProbeCard) -> None:
        super().__init__(card)
        self._head, self._unknown, self._num_only_tagged = card.head, Counter[str](), 0
        self._targets, self._outputs, self._flagged = array("d"), array("d"), array("b")
        self._to_flag = [threshold.label for threshold in card.all_thresholds]
        self._unscored = set[str]()  # categories that the rows name and the probe lacks

    def add(self, index: int, row: RowFacts, prediction: types.Prediction) -> None:
        if row.truth is None:
            self._num_only_tagged += row.tags is not None
            return
        if (target := self._head.target(row.truth)) is None:
            label = str(row.truth)
            self._unknown[label if len(self._unknown) < 10 else next(iter(self._unknown))] += 1
            return
        self._note(index, row)
        self._outputs.extend(self._head.read(prediction))
        self._targets.extend(target)
        self._flagged.extend(self._head.is_flagged(prediction, label) for label in self._to_flag)
        self._unscored |= self._head.unscored(row.truth)

    def measure(self, check_stop: Callable[[], None], part: slice = slice(None)) -> Measured:
        def by_row(values: ArrayLike, shape: tuple[int, ...]) -> NDArray[Any]:
            return np.reshape(values, (len(self.rows), *shape))[part]

        targets = by_row(self._targets, self._head.target_shape)
        predictions = predictions_of(self._head, targets, by_row(self._outputs, (-1,)))
        if labels := self._to_flag:
            flagged = by_row(self._flagged, (len(labels),)).astype(bool)
            predictions = replace(predictions, flags=Flags(labels, flagged))
        return measure([predictions], self._links.clusters(part), check_stop)

    def is_comparable(self, other: Labelled) -> bool:
        return self.rows == other.rows and self.card.head == other.card.head

    def warnings(self) -> Iterator[Notice]:
        if self._unknown:
            fact = f"{self._unknown.total()} rows have labels that {self.card.id} does not know"
            example = f"such as {listed(self._unknown)}"
            yield notice("unknown_labels", f"{fact}, {example}, and are left out of its figures")
        if self._unscored:
            fact = f"{self.card.id} lacks the categories {listed(sorted(self._unscored))}"
            yield notice("unknown_labels", f"{fact}, which the rows name")
        if count := self._num_only_tagged:
            fact = f"{count} rows have `tags` and no label, so they cannot judge {self.card.id}"
            yield notice("tags_ignored", f"{fact}, which gives one answer for a whole text")
