"""A scoring job's predictions against its labels, over all its rows and for each data set."""

from array import array
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from planning.clusters import Links
from probeserve import types
from schemas.evaluations import Evaluation
from schemas.probes import ProbeCard
from schemas.rows import RowFacts
from workers.evaluation.bootstrap import Measured, measure
from workers.evaluation.heads import predictions_of
from workers.evaluation.heads.base import Flags


class LabelledPredictions:
    """One probe's predictions on the rows whose label it knows. Arrays, for millions of rows."""

    def __init__(self, card: ProbeCard) -> None:
        self.card, self._head, self.unknown = card, card.head, Counter[str]()
        self.rows, self._targets, self._outputs = array("q"), array("d"), array("d")
        self._flagged, self._links = array("b"), Links()
        self._to_flag = [threshold.label for threshold in card.all_thresholds]
        self.unscored = set[str]()  # categories that the rows name and the probe lacks

    def add(self, index: int, row: RowFacts, prediction: types.Prediction) -> None:
        assert row.truth is not None
        if (target := self._head.target(row.truth)) is None:
            label = str(row.truth)
            self.unknown[label if len(self.unknown) < 10 else next(iter(self.unknown))] += 1
            return
        self.rows.append(index)
        self._links.add(row)
        self._outputs.extend(self._head.read(prediction))
        self._targets.extend(target)
        self._flagged.extend(self._head.is_flagged(prediction, label) for label in self._to_flag)
        self.unscored |= self._head.unscored(row.truth)

    def measure(self, check_stop: Callable[[], None], part: slice = slice(None)) -> Measured:
        def by_row(values: ArrayLike, shape: tuple[int, ...]) -> NDArray[Any]:
            return np.reshape(values, (len(self.rows), *shape))[part]

        targets = by_row(self._targets, self._head.target_shape)
        predictions = predictions_of(self._head, targets, by_row(self._outputs, (-1,)))
        if labels := self._to_flag:
            flagged = by_row(self._flagged, (len(labels),)).astype(bool)
            predictions = replace(predictions, flags=Flags(labels, flagged))
        return measure([predictions], self._links.clusters(part), check_stop)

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
