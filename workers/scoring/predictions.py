"""A probe's outputs for one text, as a caller reads them."""

import math

from probeserve.errors import InvalidInput
from schemas.probes import ProbeCard
from schemas.scoring import Explanation, Prediction


def predict(card: ProbeCard, outputs: list[float], explanation: Explanation | None) -> Prediction:
    if not all(map(math.isfinite, outputs)):
        reason = f"the model's activations at layer {card.layers[0]} give no finite score"
        raise InvalidInput("activations_not_finite", reason)
    if not card.labels:
        return Prediction(probe=card.id, value=outputs[0], explanation=explanation)
    logits = outputs if len(outputs) > 1 else [0, *outputs]
    top = max(logits)
    odds = [math.exp(logit - top) for logit in logits]
    total = sum(odds)
    chances = {label: odd / total for label, odd in zip(card.labels, odds, strict=True)}
    return Prediction(
        probe=card.id,
        label=card.labels[logits.index(top)],
        probabilities=chances,
        flagged=chances[card.threshold.label] > card.threshold.value if card.threshold else None,
        explanation=explanation,
    )
