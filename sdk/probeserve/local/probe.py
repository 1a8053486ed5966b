"""What `load_probe` gives."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from probeserve.contents import as_contents, check_content
from probeserve.errors import InvalidInput, quote
from probeserve.local.checks import (
    check_activations,
    checked_encoder,
    checked_network,
    checked_pass,
)
from probeserve.models.batching import default_batch_tokens
from probeserve.models.network import find_blocks, hook_layer
from probeserve.models.stream import stream
from probeserve.notices import Summary, warn
from probeserve.probes import directions, explanations, file
from probeserve.probes.heads import Side
from probeserve.probes.probe import Probe
from probeserve.tokens.encoding import Encoded
from probeserve.tokens.vocabulary import Token
from probeserve.types import Content, Directions, Prediction, Window


class LocalProbe:
    def __init__(self, path: str | os.PathLike[str], device: torch.device | str) -> None:
        if not Path(path).is_file():
            raise FileNotFoundError(f"there is no probe file at {path}")
        self.card, weights, self._directions = file.read(Path(path))
        self._probe = Probe(self.card, weights, device)

    def __repr__(self) -> str:
        card = self.card
        return f"<{card['method']} probe {card['id']} on {card['model']}, layers {card['layers']}>"

    def score(
        self,
        model: Any,
        tokenizer: Any,
        texts: Iterable[Content],
        *,
        explain: bool = False,
        batch_tokens: int | None = None,
    ) -> list[Prediction]:
        """A prediction for each text or conversation, as `/v1/score` gives it."""
        if explain and not self._probe.form.explains:
            reason = f"this {self.card['method']} probe's output is not a sum over tokens"
            raise InvalidInput("explain_unsupported", reason).at("explain")
        network, layer = checked_network(self._probe, model), self._probe.layer
        encoded, tokens = self._encode(tokenizer, as_contents(texts), keep_tokens=explain)
        encoder, predictions = checked_encoder(self.card, tokenizer, []), {}
        batch_tokens = batch_tokens or default_batch_tokens(network.device.type)
        with _evaluating(network):
            forward = checked_pass(network, encoder, layer)
            read = partial(forward, layers=[layer])
            for at, by_layer in stream(read, encoded, batch_tokens, forward.max_padding):
                with _blaming(at):
                    predictions[at] = self._predict(by_layer[layer], tokens.get(at))
        return [predictions[at] for at in range(len(encoded))]

    def windows(self, tokenizer: Any, text: Content) -> list[Window]:
        """What to run through a model, and which positions to pass to `score_activations`."""
        (encoded,), _ = self._encode(tokenizer, as_contents([text]), keep_tokens=False)
        return [{"ids": list(w.ids), "pooled": list(w.pooled)} for w in encoded.windows]

    def score_activations(self, activations: Mapping[int, Any]) -> Prediction:
        """One text's pooled tokens by layer, each [T, D], as a tensor or an array."""
        layer = self._probe.layer
        if not isinstance(activations, Mapping) or layer not in activations:
            reason = f"give a dictionary by layer, such as {{{layer}: tokens}}"
            raise InvalidInput("activations_mismatch", reason).at("activations")
        tokens = torch.as_tensor(activations[layer]).detach().float()
        check_activations(self._probe, tokens, self._typical_norm)
        return self._predict(tokens, None)

    def directions(self, *, k: int = 8, label: str | None = None) -> Directions:
        """Unit vectors in the residual stream, strongest first, as the service gives them."""
        if k < 1:
            raise InvalidInput("invalid_request", f"it must be 1 or more; received {k}").at("k")
        return directions.from_bytes(self._directions, self.card, label, k)

    @contextmanager
    def steer(self, model: Any, strength: float, *, label: str | None = None) -> Iterator[None]:
        """Inside the block, each position is pushed towards the label by `strength` norms."""
        if not math.isfinite(strength):
            raise InvalidInput("invalid_request", "it must be a finite number").at("strength")
        head, label = self._probe.head, label or self.card["positive_label"]
        if label is None and head.num_outputs > 1:
            reason = f"say which of {quote(head.labels)} to steer towards"
            raise InvalidInput("label_required", reason).at("label")
        found = directions.from_bytes(self._directions, self.card, label or head.label_of(Side(0)))
        raising = [d for d in found["directions"] if d["weight"] >= 0]
        if not raising:
            raise InvalidInput("directions_unsupported", "no direction raises this probe's value")
        direction = next((d for d in raising if d["signed"]), raising[0])
        if not direction["signed"]:
            warn("direction_unsigned", "this direction has no sign, so both ways raise the label")
        push = strength * found["typical_norm"] * torch.tensor(direction["vector"])
        blocks = find_blocks(checked_network(self._probe, model))
        with (
            torch.compiler.set_stance("force_eager"),  # compiled code sees no hook come or go
            hook_layer(blocks, found["layer"], lambda x: x + push.to(x), first=True),
        ):
            yield

    @cached_property
    def _typical_norm(self) -> float | None:
        return self.directions()["typical_norm"] if self._directions else None

    def _encode(
        self, tokenizer: Any, contents: list[Content], keep_tokens: bool
    ) -> tuple[list[Encoded], dict[int, list[Token]]]:
        encoder, encoded, tokens = checked_encoder(self.card, tokenizer, contents), [], {}
        for at, content in enumerate(contents):
            with _blaming(at):
                check_content(content)
                text, pooled = encoder.encode_with_tokens(content, self._probe.handling)
            encoded.append(text)
            if keep_tokens:
                tokens[at] = pooled
        if cut := [at for at, text in enumerate(encoded) if text.truncated]:
            limit = f"the probe reads {self.card['max_tokens']} tokens"
            warn("truncated", f"{limit}, so {len(cut)} of the texts were cut: {quote(cut)}")
        for notice in Summary("texts[{}]".format, (text.warnings for text in encoded)):
            warn(notice["code"], notice["message"])
        return encoded, tokens

    def _predict(self, activations: Tensor, tokens: list[Token] | None) -> Prediction:
        probe = self._probe
        x = activations.to(probe.form.center)
        with torch.autocast(x.device.type, enabled=False):  # the caller's, which is for the model
            outputs = probe.form.output(x)
            explanation = explanations.explain(probe, x, outputs, tokens) if tokens else None
        return probe.predict(outputs.tolist(), explanation)


@contextmanager
def _blaming(at: int) -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        raise error.at(f"texts[{at}]") from None


@contextmanager
def _evaluating(network: nn.Module) -> Iterator[None]:
    """No dropout and no gradients, and afterwards each module in the mode that it had."""
    training = [module for module in network.modules() if module.training]
    try:
        for module in training:
            module.training = False
        with torch.no_grad():
            yield
    finally:
        for module in training:
            module.training = True
