"""A scoring job's predictions against its labels, over all its rows and for each data set."""

from array import array
from collections import Counter
from collections.abc import Callable, Mapping

import numpy as np

from planning.clusters import Links
from probeserve import types
from probeserve.labels import named
from probeserve.probes.heads import Categories
from schemas.evaluations import Evaluation
from schemas.probes import ProbeCard
from schemas.rows import RowFacts
from workers.evaluation.bootstrap import Measured, measure
from workers.evaluation.metrics import Flags, Predictions


class Tally:
    """One probe's predictions on the rows whose label it knows. Arrays, for millions of rows."""

    def __init__(self, card: ProbeCard) -> None:
        self.card, self._head, self.unknown = card, card.head, Counter[str]()
        self.rows, self._targets, self._outputs = array("q"), array("d"), array("d")
        self._flagged, self._links = array("b"), Links()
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
        if isinstance(target, list):
            self.unscored |= set(named(row.truth)).difference(self._head.labels)
            passed = set(prediction["labels"])
            self._targets.extend(target)
            self._flagged.extend(category in passed for category in self._head.labels)
        else:
            self._targets.append(target)
            self._flagged.append(prediction.get("flagged", False))

    def measure(self, check_stop: Callable[[], None], part: slice = slice(None)) -> Measured:
        head, flags = self._head, None
        outputs = np.asarray(self._outputs).reshape(len(self.rows), -1)[part]
        shape = (len(self.rows), -1) if isinstance(head, Categories) else (-1,)
        targets, flagged = (np.reshape(x, shape)[part] for x in (self._targets, self._flagged))
        if self.card.all_thresholds:
            positive = head.labels.index(self.card.threshold.label) if self.card.threshold else 1
            flags = Flags(positive, flagged.astype(bool))
        predictions = Predictions(head, targets, outputs, flags)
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
