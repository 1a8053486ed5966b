"""A probe: a form, and the card that says what it reads and what its outputs mean."""

import math

import torch

from probeserve.errors import InvalidInput
from probeserve.probes.forms.base import Form
from probeserve.probes.heads import make_head
from probeserve.tokens.encoding import TokenHandling
from probeserve.types import Explanation, Prediction, ProbeCard


class Probe:
    def __init__(self, card: ProbeCard, weights: bytes, device: torch.device | str) -> None:
        self.card, self.layer = card, card["layers"][0]
        self.form = Form.from_bytes(weights, device)
        self.head = make_head(card["task"], card["labels"])
        roles = tuple(card["roles"]) if card["roles"] else None
        is_of_first_release = not card.get("tokenization")
        self.handling = TokenHandling(
            card["max_tokens"], card["overflow"], roles, frames_chats=is_of_first_release
        )

    def predict(self, outputs: list[float], explanation: Explanation | None = None) -> Prediction:
        if not all(map(math.isfinite, outputs)):
            reason = f"the model's activations at layer {self.layer} give no finite score"
            raise InvalidInput("activations_not_finite", reason)
        prediction = self.head.predict(self.card["id"], outputs)
        if threshold := self.card["threshold"]:
            chance = prediction["probabilities"][threshold["label"]]
            prediction["flagged"] = chance > threshold["value"]
        if explanation:
            prediction["explanation"] = explanation
        return prediction
