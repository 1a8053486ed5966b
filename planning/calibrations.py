"""Which labels a calibration sets thresholds for, and whether the probe can flag them."""

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load

from planning.heads import rules_of
from probeserve.errors import InvalidInput, quote
from probeserve.probes.heads import Head
from probeserve.types import Advice
from schemas.probes import ProbeCard


def labels_to_calibrate(named: str | None, card: ProbeCard, weights: bytes) -> list[str]:
    labels = rules_of(card.head).labels_to_calibrate(named, card.positive_label)
    if (signs := _signs(weights)) is None:
        return labels
    trained_for = rules_of(card.head).flagged(card.positive_label)
    for label in labels:
        if label not in trained_for or not _only_rises(card.head, label, signs):
            fact = f"this {card.method} probe was not trained to look for {quote(label)}"
            effect = "harmless words could hide a passage from it"
            reason = f"{fact}, so {effect}; train it again with that as the label to flag"
            advice = [Advice(option="positive_label", value=label)]
            raise InvalidInput("positive_label_untrained", reason, advice=advice).at("probe")
    return labels


def _signs(weights: bytes) -> NDArray[np.float32] | None:
    """[K], of a form that takes each output's maximum (1) or minimum (-1) over the text."""
    return next((x for name, x in load(weights).items() if name.split(".")[1:] == ["sign"]), None)


def _only_rises(head: Head, label: str, signs: NDArray[np.float32]) -> bool:
    """Whether more text can only raise the label's probability."""
    own = head.side_of(label)
    needed = {k: own.sign if k == own.output else -1 for k in head.outputs_with(own.output)}
    return signs.shape == (head.num_outputs,) and all(signs[k] == needed[k] for k in needed)
