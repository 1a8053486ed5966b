"""A probe: a form, and the card that says what it reads and what its outputs mean."""

import math
from collections.abc import Mapping, Sequence
from typing import cast

import torch
from torch import Tensor
from torch.nn.functional import pad

from probeserve.errors import InvalidInput, ProbeserveError, listed
from probeserve.probes.damping import Damped, Damping
from probeserve.probes.heads import make_head
from probeserve.probes.thresholds import thresholds_of
from probeserve.probes.weights import Weights
from probeserve.tokens.encoding import Margins, TokenHandling
from probeserve.types import ErrorDetail, Overflow, Prediction, ProbeCard, Role, Scores

_PROJECTED = "mean, last, attention, rolling, quadratic, covariance or moment_kernel"


class Probe:
    def __init__(self, card: ProbeCard, weights: bytes, device: torch.device | str) -> None:
        self.card, self.layers = card, card["layers"]
        self.form, self.damping = Weights.from_bytes(weights, device)
        # The `fixed` recipe's slope has no scale, and only a cut bounds its training texts.
        if card["overflow"] != "window" or card.get("recipe") != "fixed":
            self.form = self.form.corrected(card["max_tokens"])
        self.head = make_head(card["task"], card["labels"])
        self.thresholds = thresholds_of(card)
        roles = tuple(card["roles"]) if card["roles"] else None
        is_of_first_release = not card.get("tokenization")
        margins, lead_in = Margins(*card.get("margins", ())), bool(card.get("lead_in"))
        self.handling = TokenHandling(
            card["max_tokens"], card["overflow"], roles, is_of_first_release, margins, lead_in
        )

    @property
    def width(self) -> int:
        """Of one layer."""
        return len(self.form.center) // len(self.layers)

    def input_from(self, by_layer: Mapping[int, Tensor]) -> Tensor:
        """Its layers side by side, as its form reads them."""
        parts = [by_layer[layer].to(self.form.center) for layer in self.layers]
        return parts[0] if len(parts) == 1 else torch.cat(parts, -1)

    def take_damping(self, by_layer: Mapping[int, Damping]) -> None:
        """The model's, for a probe from before 0.3.0, which was stored with none."""
        if self.damping is None:
            own = Damping.side_by_side([by_layer[layer] for layer in self.layers])
            self.damping = own.to(self.form.center.device)

    def damped(self, tokens: Tensor) -> Damped:
        return self.damping.apply(tokens) if self.damping else Damped(tokens, 0)

    def require_projection(self) -> None:
        if names := self.form.unprojected:
            parts = f"{self.card['method']} probe has the form {listed(dict.fromkeys(names))}"
            reason = f"this {parts}, which needs each token's whole activation"
            raise InvalidInput("projection_unsupported", f"{reason}; train one of {_PROJECTED}")

    def project(self, tokens: Tensor) -> Tensor:
        """[T, L·D] to [T, P]: rows for its form's pool, with a 1 after those that were damped."""
        damped = self.damped(tokens).tokens
        projected = self.form.project(damped)
        if damped is tokens:
            return pad(projected, (0, 1))
        return torch.cat([projected, (damped != tokens).any(1, keepdim=True)], 1)

    def handling_with(
        self, overflow: Overflow | None, roles: Sequence[Role] | None
    ) -> TokenHandling:
        own = self.handling
        return own._replace(
            overflow=overflow or own.overflow, roles=tuple(roles or ()) or own.roles
        )

    def scores(self, outputs: list[float]) -> Scores:
        if not all(map(math.isfinite, outputs)):
            raise self.not_finite()
        return self.head.judge(self.head.scores(outputs), self.thresholds)

    def not_finite(self) -> InvalidInput:
        layers = " or ".join(map(str, self.layers))
        reason = f"the model's activations at layer {layers} give no finite score"
        return InvalidInput("activations_not_finite", reason)

    def predict(self, outputs: list[float]) -> Prediction:
        return cast(Prediction, {"probe": self.card["id"], **self.scores(outputs)})

    def failed(self, error: ProbeserveError) -> Prediction:
        detail = ErrorDetail(code=error.code, message=error.message)
        if error.advice:
            detail["advice"] = error.advice
        return {"probe": self.card["id"], "error": detail}
