"""The lowest file version that holds a probe, so that an older release takes all that it can run.

Each released version lists what it can hold, and never changes. Whatever is added later is in no
list, and so needs the newest version.
"""

from collections.abc import Iterable, Iterator

from probeserve.probes.thresholds import thresholds_of
from probeserve.types import ProbeCard

NEWEST = 3

_IN_1 = {
    "tensors": {"attention", "bhattacharyya", "covariance", "last", "mean", "moment"}
    | {"quadratic", "rfm", "root_covariance", "signature"},
    "task": {"classification", "regression"},
    "purpose": {"classify"},
    "overflow": {"truncate", "error", "window"},
    "spec": {"method", "corrected", "depth", "dimensions", "heads", "iterations", "landmarks"}
    | {"normalize", "rank", "reconstruction_weight"},
    "threshold": {"value", "label", "target_fpr", "num_negatives"},
}
_ADDED_IN_2 = {
    "tensors": {"blend", "last_quadratic", "last_rfm", "network", "rolling"},
    "task": {"multi_label"},
    "purpose": {"monitor"},
    "overflow": {"keep_end"},
    "spec": {"pool", "window"},
    "threshold": {"stated", "review_value", "review_fpr"},
}
# A threshold's figures that change no decision, so that an older release may drop them.
_ONLY_SHOWN = {"expected_fpr", "fpr_interval", "review_expected_fpr", "review_fpr_interval"}


def lowest_version(card: ProbeCard, weight_names: Iterable[str]) -> int:
    return max(_version_of(kind, name) for kind, name in _features(card, weight_names))


def _version_of(kind: str, name: str) -> int:
    if name in _IN_1[kind]:
        return 1
    return 2 if name in _ADDED_IN_2[kind] else NEWEST


def _features(card: ProbeCard, weight_names: Iterable[str]) -> Iterator[tuple[str, str]]:
    for name in weight_names:
        *owners, _ = name.split(".")  # such as blend.0.mean.weight
        yield from (("tensors", owner) for owner in owners if not owner.isdigit())
    yield "task", card["task"]
    yield "purpose", card.get("purpose", "classify")
    yield "overflow", card["overflow"]
    yield from (("spec", option) for option in card["spec"])
    for threshold in thresholds_of(card):
        given = {field for field, value in threshold.items() if value is not None}
        yield from (("threshold", field) for field in given - _ONLY_SHOWN)
        if threshold["target_fpr"] is None:
            yield "threshold", "stated"
