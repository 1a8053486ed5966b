"""The table of each head's metrics and plots. No other code in the workers asks which it has."""

from typing import Any

from numpy.typing import NDArray

from probeserve.probes.heads import Head
from probeserve.probes.heads.categories import Categories
from probeserve.probes.heads.classes import Classes, TwoClasses
from probeserve.probes.heads.regression import Regression
from probeserve.probes.heads.tags import Tags
from workers.evaluation.heads.base import Array, Predictions
from workers.evaluation.heads.categories import CategoryPredictions
from workers.evaluation.heads.classes import ClassPredictions, TwoClassPredictions
from workers.evaluation.heads.regression import ValuePredictions
from workers.evaluation.heads.tags import TagPredictions

_KINDS: dict[type[Head], type[Predictions]] = {
    Classes: ClassPredictions,
    TwoClasses: TwoClassPredictions,
    Regression: ValuePredictions,
    Categories: CategoryPredictions,
    Tags: TagPredictions,
}


def predictions_of(head: Head, targets: NDArray[Any], outputs: Array) -> Predictions:
    return _KINDS[type(head)](head, targets, outputs)


def constant_guess(head: Head, train: NDArray[Any]) -> Array:
    """One row of outputs: what can be said from the training targets, without reading a text."""
    return _KINDS[type(head)].constant_guess(train)
