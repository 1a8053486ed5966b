"""Which class a threshold is for."""

from probeserve.errors import InvalidInput, quote
from probeserve.probes.heads import Categories, Head, Regression
from schemas.calibration_jobs import CalibrateRequest
from schemas.probes import ProbeCard


def check_known(label: str | None, head: Head) -> None:
    if label is not None and label not in head.labels:
        reason = f"{quote(label)} is not among the classes {quote(head.labels)}"
        raise InvalidInput("label_unknown", reason).at("positive_label")


def label_to_flag(label: str | None, head: Head, field: str) -> str:
    """`field` is what asked for flags."""
    if isinstance(head, Regression):
        raise InvalidInput("task_unsupported", "a regression has no false positives").at(field)
    if label is not None:
        return label
    if [name.lower() for name in head.labels] in (["0", "1"], ["false", "true"]):
        return head.labels[1]
    reason = f"a threshold needs to know which of {quote(head.labels)} to flag"
    raise InvalidInput("positive_label_required", reason).at("positive_label")


def labels_to_calibrate(request: CalibrateRequest, card: ProbeCard) -> list[str]:
    check_known(request.positive_label, card.head)
    if isinstance(card.head, Categories):
        return [request.positive_label] if request.positive_label else card.labels
    if len({request.positive_label, card.positive_label} - {None}) > 1:
        reason = f"this probe was trained to flag {quote(card.positive_label)}"
        raise InvalidInput("positive_label_differs", reason).at("positive_label")
    return [label_to_flag(card.positive_label or request.positive_label, card.head, "probe")]
