"""A probe: a form, and the card that says what it reads and what its outputs mean."""

import math
from typing import cast

import torch

from probeserve.errors import InvalidInput, ProbeserveError
from probeserve.probes.forms.base import Form
from probeserve.probes.heads import make_head
from probeserve.tokens.encoding import TokenHandling
from probeserve.types import Overflow, Prediction, ProbeCard, Scores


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

    def handling_with(self, overflow: Overflow | None) -> TokenHandling:
        return self.handling._replace(overflow=overflow or self.handling.overflow)

    def scores(self, outputs: list[float]) -> Scores:
        if not all(map(math.isfinite, outputs)):
            reason = f"the model's activations at layer {self.layer} give no finite score"
            raise InvalidInput("activations_not_finite", reason)
        scores = self.head.scores(outputs)
        if threshold := self.card["threshold"]:
            chance = scores["probabilities"][threshold["label"]]
            scores["flagged"] = chance > threshold["value"]
            if (floor := threshold.get("review_value")) is not None:
                scores["review"] = floor < chance <= threshold["value"]
        return scores

    def predict(self, outputs: list[float]) -> Prediction:
        return cast(Prediction, {"probe": self.card["id"], **self.scores(outputs)})

    def failed(self, error: ProbeserveError) -> Prediction:
        return {"probe": self.card["id"], "error": {"code": error.code, "message": error.message}}
