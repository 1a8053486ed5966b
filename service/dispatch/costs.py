"""What scoring a text will cost, told from the probes' cards before any work is done."""

import json
from collections.abc import Collection, Mapping
from typing import NamedTuple

from schemas.probes import ProbeCard
from schemas.specs import BhattacharyyaSpec

_PROBABILITY_BYTES = 22


class Cost(NamedTuple):
    """A worker's time, in units of one character through the model."""

    per_char: float
    per_text: float

    @classmethod
    def of(cls, cards: Collection[ProbeCard], explain: bool) -> "Cost":
        # Probes share the model's pass only if they cut and pool the text alike.
        handlings = {(card.max_tokens, card.overflow, tuple(card.roles or ())) for card in cards}
        of_probes = sum(map(count_explanations, cards)) / 4 if explain else len(cards) / 64
        return cls(len(handlings) + of_probes, sum(map(_per_prediction, cards)))


def count_explanations(card: ProbeCard) -> int:
    return len(card.labels) if card.task == "multi_label" else 1


def _per_prediction(card: ProbeCard) -> float:
    comparisons = card.spec.landmarks if isinstance(card.spec, BhattacharyyaSpec) else 0
    return 32 * (4 if card.method == "blend" else 1) + len(card.labels) / 2 + comparisons


def result_bytes(cards: Mapping[str, ProbeCard]) -> int:
    """Of a text's or message's JSON, without explanations. `cards` are keyed as they were named."""
    return 64 + sum(len(name) + _prediction_bytes(card) for name, card in cards.items())


def _prediction_bytes(card: ProbeCard) -> int:
    labels = json.dumps(card.labels, ensure_ascii=False).encode()
    has_peak = card.purpose == "monitor" or card.method == "rolling"
    size = (200 if has_peak else 100) + len(labels) + _PROBABILITY_BYTES * len(card.labels)
    if card.task == "multi_label":  # each may stand in `labels` and in `peaks` too
        peaks = len(labels) + 60 * len(card.labels) if has_peak else 0
        size += len(labels) + peaks
    return size
