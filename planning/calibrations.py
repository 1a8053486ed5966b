"""Which labels a calibration sets thresholds for, and whether the probe can flag them."""

from collections.abc import Iterable

from safetensors.numpy import load

from planning.heads import rules_of
from probeserve.errors import InvalidInput, quote
from probeserve.probes.signs import only_rises
from probeserve.types import Advice
from schemas.calibration_jobs import CalibrateRequest
from schemas.datasets import LabelSummary
from schemas.probes import ProbeCard

_MOST_SEARCH_MB = 1024
_ROW_BYTES = 2000  # its arrays' headers, and its result


def check_request(request: CalibrateRequest, card: ProbeCard, weights: bytes) -> None:
    if not card.head.is_per_token:
        if request.target_recall:
            reason = f"only a tagging probe takes it; for {card.task}, give target_fpr"
            raise InvalidInput("task_unsupported", reason).at("target_recall")
        labels_to_calibrate(request.positive_label, card, weights)
        return
    features = {
        "review_fpr": "a review band",
        "review_threshold": "a review band",
        "target_fpr": "a false-positive rate",
        "positive_label": "a label to flag",
    }
    for field, feature in features.items():
        if getattr(request, field) is not None:
            fact = f"{feature} is for whole texts, and a tagging probe marks passages"
            reason = f"{fact}; it takes one threshold, stated or set for a recall"
            advice = [Advice(option="target_recall")] if field == "target_fpr" else []
            raise InvalidInput("task_unsupported", reason, advice=advice).at(field)


def check_rows(card: ProbeCard, summary: LabelSummary, lengths: Iterable[int]) -> None:
    """The search for a recall holds every word's scores, and each character may be a word."""
    per_char = 8 * (len(card.labels) + 8)
    size = sum(_ROW_BYTES + per_char * length for length in lengths) >> 20
    if not (summary.tagging and summary.counts):
        raise no_tags()
    if size > _MOST_SEARCH_MB:
        fact = f"the search for a recall may take {size} MB, and the limit is {_MOST_SEARCH_MB}"
        reason = f"{fact}; a random sample with a few thousand tags is enough"
        raise InvalidInput("too_many_rows", reason).at("dataset")


def no_tags(cause: str = "") -> InvalidInput:
    reason = f"a recall is measured on rows with known `tags`, and none has any{cause}"
    return InvalidInput("tags_missing", reason).at("dataset")


def labels_to_calibrate(named: str | None, card: ProbeCard, weights: bytes) -> list[str]:
    labels = rules_of(card.head).labels_to_calibrate(named, card.positive_label)
    if (signs := signs_in(weights)) is None:
        return labels
    trained_for = rules_of(card.head).flagged(card.positive_label)
    for label in labels:
        if label not in trained_for or not only_rises(card.head, label, signs):
            raise untrained_for(label, card).at("probe")
    return labels


def signs_in(weights: bytes) -> list[float] | None:
    """[K], of a form that takes each output's maximum or minimum over the text."""
    found = (x for name, x in load(weights).items() if name.split(".")[1:] == ["sign"])
    return next((x.ravel().tolist() for x in found), None)


def check_rises(card: ProbeCard, labels: Iterable[str], signs: list[float] | None) -> None:
    """Raises if harmless words could lower one of these labels' scores."""
    for label in labels:
        if signs and not only_rises(card.head, label, signs):
            raise untrained_for(label, card)


def untrained_for(label: str, card: ProbeCard) -> InvalidInput:
    fact = f"this {card.method} probe was not trained to look for {quote(label)}"
    effect = "harmless words could hide a passage from it"
    reason = f"{fact}, so {effect}; train it again with that as the label to flag"
    advice = [Advice(option="positive_label", value=label)]
    return InvalidInput("positive_label_untrained", reason, advice=advice)
