"""Which labels a calibration sets thresholds for, and whether the probe can flag them."""

from collections.abc import Iterable

from safetensors.numpy import load

from planning.heads import rules_of
from probeserve.errors import InvalidInput, quote
from probeserve.probes.signs import only_rises
from probeserve.types import Advice
from schemas.probes import ProbeCard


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
