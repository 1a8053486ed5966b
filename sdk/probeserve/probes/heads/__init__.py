"""The table of heads, one for each kind of target. No other code in the SDK asks which it has.

The API reads them too, so they reach torch only through the tensors that they are given.
"""

from probeserve.probes.heads.base import Head
from probeserve.probes.heads.categories import Categories
from probeserve.probes.heads.classes import Classes, TwoClasses
from probeserve.probes.heads.regression import Regression
from probeserve.probes.heads.tags import Tags
from probeserve.types import HeadName, Scores

__all__ = ["Head", "head_of", "make_head"]


def make_head(name: HeadName, labels: list[str]) -> Head:
    if name == "regression":
        return Regression([])
    if name == "multi_label":
        return Categories(labels)
    if name == "tagging":
        return Tags(labels)
    return TwoClasses(labels) if len(labels) == 2 else Classes(labels)


def head_of(scores: Scores) -> Head:
    """From a prediction alone, since a job's rows outlive its probes."""
    if not (labels := list(scores.get("probabilities") or ())):
        return Regression([])
    if scores.get("tags") is not None:
        return Tags(labels)
    return make_head("classification" if scores.get("labels") is None else "multi_label", labels)
