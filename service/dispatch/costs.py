"""What scoring a text will cost, told from the probes' cards before any work is done."""

import json
from collections.abc import Collection, Mapping
from typing import NamedTuple

from schemas.probes import ProbeCard

_PROBABILITY_BYTES, _PEAK_BYTES = 22, 100


class Cost(NamedTuple):
    """A worker's time, in units of one character through the model."""

    per_char: float
    per_text: float

    @classmethod
    def of(cls, cards: Collection[ProbeCard], explain: bool) -> "Cost":
        # Probes share the model's pass only if they cut and pool the text alike.
        handlings = {(card.window_sizes, card.overflow, tuple(card.roles or ())) for card in cards}
        of_probes = sum(map(count_explanations, cards)) / 4 if explain else len(cards) / 64
        return cls(len(handlings) + of_probes, sum(map(_per_prediction, cards)))

    @classmethod
    def of_rules(cls, cards: Collection[ProbeCard]) -> "Cost":
        """A guard's rules share the pass whatever their roles."""
        num_passes = len({card.window_sizes for card in cards})
        return cls(num_passes + len(cards) / 64, sum(map(_per_prediction, cards)))


def count_explanations(card: ProbeCard) -> int:
    return max(len(card.head.categories), 1)


def _per_prediction(card: ProbeCard) -> float:
    return card.spec.prediction_cost + len(card.labels) / 2


def result_bytes(cards: Mapping[str, ProbeCard]) -> int:
    """Of a text's or message's JSON, without explanations. `cards` are keyed as they were named."""
    return 64 + sum(len(name) + _prediction_bytes(card) for name, card in cards.items())


def _prediction_bytes(card: ProbeCard) -> int:
    peak = _PEAK_BYTES if card.is_monitor or card.spec.has_peaks else 0
    size = 100 + peak + _json_bytes(card.labels) + _PROBABILITY_BYTES * len(card.labels)
    if categories := card.head.categories:  # each may stand in `labels`, and in `peaks` too
        size += _json_bytes(categories)
        size += _json_bytes(categories) + 60 * len(categories) if peak else 0
    return size


def _json_bytes(labels: list[str]) -> int:
    return len(json.dumps(labels, ensure_ascii=False).encode())
