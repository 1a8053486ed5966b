"""What `load_probe` gives."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, NoReturn, cast, get_args

import torch
from torch import nn

from probeserve.contents import as_contents, checked_reading
from probeserve.errors import InvalidInput, quote
from probeserve.local.checks import (
    check_norms,
    checked_encoder,
    checked_ids,
    checked_layers,
    checked_model,
    checked_network,
    checked_pass,
)
from probeserve.local.compiling import uncompiled
from probeserve.local.prompts import Prompts
from probeserve.local.sequences import SequenceScore, in_fp32
from probeserve.local.steering import pushing
from probeserve.local.switches import unsteered, unwatched
from probeserve.local.watch import Watch
from probeserve.models.batching import default_batch_tokens
from probeserve.models.hooked import HookedPass
from probeserve.models.network import find_blocks, text_stack
from probeserve.models.sample import damping_for_older_probes, ordinary_tokens
from probeserve.models.stream import stream_windows
from probeserve.notices import Summary, warn, warn_of
from probeserve.probes import directions, file
from probeserve.probes.doubts import doubts_of
from probeserve.probes.heads.base import Side
from probeserve.probes.probe import Probe
from probeserve.probes.running_tags import running_for
from probeserve.shapes.reading import Reading
from probeserve.spans import with_spans
from probeserve.tags.masking import Masker, check_maskable
from probeserve.tokens.encoding import Encoded, Encoder, TokenHandling
from probeserve.tokens.vocabulary import Token
from probeserve.types import (
    Content,
    Directions,
    Notice,
    OnError,
    Overflow,
    Prediction,
    Role,
    TextSpan,
    Window,
)


class _Text(NamedTuple):
    encoded: Encoded
    tokens: list[Token]  # those that are pooled
    reading: Reading


class LocalProbe:
    def __init__(self, path: str | os.PathLike[str], device: torch.device | str) -> None:
        if not Path(path).is_file():
            raise FileNotFoundError(f"there is no probe file at {path}")
        self.card, weights, self._directions = file.read(Path(path))
        self._probe = probe = Probe(self.card, weights, device)
        form, head = probe.form, probe.head
        if form.is_per_token != head.is_per_token:
            raise file.damaged("its weights do not suit its task")
        if head.is_per_token and len(form.bias) != head.num_outputs:
            raise file.damaged("its weights do not suit its labels")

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
        per_message: bool = False,
        mask: bool = False,
        overflow: Overflow | None = None,
        roles: Sequence[Role] | None = None,
        on_error: OnError = "fail",
        batch_tokens: int | None = None,
        spans: Sequence[TextSpan | None] | None = None,
    ) -> list[Prediction]:
        """A prediction for each text or conversation, as `/v1/score` gives it."""
        probe, contents = self._probe, as_contents(texts)
        handling = self._handling(overflow, roles)
        if explain:
            probe.head.require_whole_text("explain", "explain")
        if per_message:
            probe.head.require_whole_text("per_message", "per_message")
        if mask:
            check_maskable([handling.overflow] * probe.head.is_per_token, any(spans or ()))
        if explain and not probe.form.explains:
            reason = f"this {self.card['method']} probe's output is not a sum over tokens"
            raise InvalidInput("explain_unsupported", reason).at("explain")
        _check_choice("on_error", on_error, OnError)
        predictions: dict[int, Prediction] = {}

        def fail(at: int, error: InvalidInput) -> None:
            if on_error == "fail":
                _raise_at(at, error)
            predictions[at] = probe.failed(error)

        network = checked_network(probe, model)
        found = self._encode(tokenizer, contents, handling, fail, spans)
        encoded = [text.encoded for text in found.values()]
        running_scores = [
            running_for(probe, text.reading.content, text.tokens, explain, per_message)
            for text in found.values()
        ]
        batch_tokens = batch_tokens or default_batch_tokens(network.device.type)
        encoder = checked_encoder(self.card, tokenizer, [])
        self._ensure_damping(network, encoder)
        with _evaluating(network), uncompiled(), unwatched():
            forward = checked_pass(network, encoder, max(probe.layers))
            read = partial(forward, layers=probe.layers)
            for index, by_layer in stream_windows(read, encoded, batch_tokens, forward.max_padding):
                with in_fp32(probe):
                    running_scores[index].feed(probe.input_from(by_layer))
        doubts = Summary("texts[{}]".format)
        for at, running in zip(found, running_scores, strict=True):
            try:
                with in_fp32(probe):
                    predictions[at] = found[at].reading.as_sent(running.prediction())
            except InvalidInput as error:
                fail(at, error)
            doubts.add(at, running.doubts())
            if mask and "tags" in predictions[at]:
                doubts.add(at, _add_mask(predictions[at], contents[at], found[at]))
        warn_of(doubts)
        return [predictions[at] for at in range(len(contents))]

    def watch(
        self,
        model: Any,
        tokenizer: Any,
        *,
        prompts: Iterable[Content] | None = None,
        roles: Sequence[Role] | None = None,
        stop: bool = True,
        check_every: int = 1,
    ) -> Watch:
        """A context in which the model's generations are scored, and a stopping criterion."""
        self._probe.head.require_whole_text("watch")
        if check_every < 1:
            raise InvalidInput("invalid_request", "it must be 1 or more").at("check_every")
        given = None if prompts is None else as_contents(prompts)
        inner = checked_model(self._probe, model)
        encoder = checked_encoder(self.card, tokenizer, given or [])
        self._ensure_damping(text_stack(inner), encoder)
        reader = Prompts(tokenizer, encoder, self._handling(None, roles))
        return Watch(self._probe, inner, tokenizer, encoder, reader, given, stop, check_every)

    def running_score(
        self,
        tokenizer: Any,
        ids: Any,
        *,
        prompt: Content | None = None,
        roles: Sequence[Role] | None = None,
    ) -> SequenceScore:
        """For one sequence of any engine. `ids` are its prompt's, as the model reads them."""
        probe = self._probe
        probe.head.require_whole_text("running_score")
        try:
            given = [] if prompt is None else as_contents([prompt])
        except InvalidInput:
            reason = f"give a text or a list of messages; received {quote(prompt)}"
            raise InvalidInput("invalid_request", reason).at("prompt") from None
        encoder = checked_encoder(self.card, tokenizer, given)
        advice = "pass its text or conversation as prompt="
        reader = Prompts(tokenizer, encoder, self._handling(None, roles), advice)
        read = reader.read(checked_ids(ids), given[0] if given else None)
        if probe.damping is None:
            fact = "a probe from before 0.3.0 lets an attention sink decide its score"
            warn("sink_not_damped", f"{fact}; call `score` once with the model, or train it again")
        return SequenceScore(probe, read, tokenizer, encoder.control_ids)

    def project(self, activations: Mapping[int, Any]) -> torch.Tensor:
        """By layer [T, D], to a few numbers for each token. They may be of many sequences."""
        probe = self._probe
        probe.head.require_whole_text("project")
        probe.require_projection()
        with in_fp32(probe):
            return probe.project(probe.input_from(checked_layers(probe, activations)))

    def windows(
        self,
        tokenizer: Any,
        text: Content,
        *,
        overflow: Overflow | None = None,
        roles: Sequence[Role] | None = None,
    ) -> list[Window]:
        """What to run through a model, and which positions to pass to `score_activations`."""
        handling = self._handling(overflow, roles)
        encoded = self._encode(tokenizer, as_contents([text]), handling, _raise_at)[0].encoded
        return [{"ids": list(w.ids), "pooled": list(w.pooled)} for w in encoded.windows]

    def score_activations(self, activations: Mapping[int, Any]) -> Prediction:
        """One text's pooled tokens by layer, each [T, D], as a tensor or an array."""
        probe = self._probe
        probe.head.require_whole_text("score_activations")
        by_layer = checked_layers(probe, activations)
        for layer, tokens in by_layer.items():
            check_norms(probe, layer, tokens, self._typical_norms.get(layer))
        with in_fp32(probe):
            tokens, num_damped = probe.damped(probe.input_from(by_layer))
            state = probe.form.update(None, tokens)
            prediction = probe.predict(probe.form.read(state).tolist())
            warn_of(doubts_of(probe, state, int(num_damped)))
        return prediction

    def directions(
        self, *, k: int = 8, label: str | None = None, layer: int | None = None
    ) -> Directions:
        """Unit vectors in the residual stream, strongest first, as the service gives them."""
        if k < 1:
            raise InvalidInput("invalid_request", f"it must be 1 or more; received {k}").at("k")
        return directions.from_bytes(self._directions, self.card, label, k, layer)

    @contextmanager
    def steer(
        self, model: Any, strength: float, *, label: str | None = None, layer: int | None = None
    ) -> Iterator[None]:
        """Inside the block, each position is pushed towards the label by `strength` norms."""
        self._probe.head.require_whole_text("steer")
        if not math.isfinite(strength):
            raise InvalidInput("invalid_request", "it must be a finite number").at("strength")
        head, label = self._probe.head, label or self.card["positive_label"]
        if label is None and head.num_outputs > 1:
            reason = f"say which of {quote(head.labels)} to steer towards"
            raise InvalidInput("label_required", reason).at("label")
        label = label or head.label_of(Side(0))
        found = directions.from_bytes(self._directions, self.card, label, layer=layer)
        raising = [d for d in found["directions"] if d["weight"] >= 0]
        if not raising:
            raise InvalidInput("directions_unsupported", "no direction raises this probe's value")
        direction = next((d for d in raising if d["signed"]), raising[0])
        if not direction["signed"]:
            warn("direction_unsigned", "this direction has no sign, so both ways raise the label")
        push = strength * found["typical_norm"] * torch.tensor(direction["vector"])
        blocks = find_blocks(checked_network(self._probe, model))
        with pushing(blocks, found["layer"], push):
            yield

    def _ensure_damping(self, network: Any, encoder: Encoder) -> None:
        """A probe from before 0.3.0 learns from the first model that it is given."""
        if self._probe.damping is None:
            with _evaluating(network), uncompiled(), unwatched(), unsteered():
                sample = ordinary_tokens(HookedPass(network), encoder, self._probe.layers)
            self._probe.take_damping(damping_for_older_probes(sample))

    @cached_property
    def _typical_norms(self) -> dict[int, float]:
        """Of the layers that have directions."""
        norms = {}
        for layer in self._probe.layers:
            with suppress(InvalidInput):
                norms[layer] = self.directions(layer=layer)["typical_norm"]
        return norms

    def _handling(self, overflow: Overflow | None, roles: Sequence[Role] | None) -> TokenHandling:
        _check_choice("overflow", overflow or "window", Overflow)
        if roles is not None and (isinstance(roles, str) or not roles):
            reason = f"give a list of one role or more; received {quote(roles)}"
            raise InvalidInput("invalid_request", reason).at("roles")
        for role in roles or ():
            _check_choice("roles", role, Role)
        return self._probe.handling_with(overflow, roles)

    def _encode(
        self,
        tokenizer: Any,
        contents: list[Content],
        handling: TokenHandling,
        fail: Callable[[int, InvalidInput], None],
        spans: Sequence[TextSpan | None] | None = None,
    ) -> dict[int, _Text]:
        """By index, each text that can be read."""
        encoder = checked_encoder(self.card, tokenizer, contents)
        found, noted = {}, Summary("texts[{}]".format)
        for at, (content, span) in enumerate(with_spans(contents, spans)):
            try:
                found[at] = text = _encoded(encoder, checked_reading(content), handling, span)
                noted.add(at, text.reading.warnings_with(text.encoded.warnings))
            except InvalidInput as error:
                fail(at, error)
        if cut := [at for at, text in found.items() if text.encoded.truncated]:
            limit = f"the probe reads {self.card['max_tokens']} tokens"
            warn("truncated", f"{limit}, so {len(cut)} of the texts were cut: {quote(cut)}")
        warn_of(noted)
        return found


def _encoded(
    encoder: Encoder, reading: Reading, handling: TokenHandling, span: TextSpan | None
) -> _Text:
    span = reading.span_in_ours(span)
    try:
        return _Text(*encoder.encode_with_tokens(reading.content, handling, span), reading)
    except InvalidInput as error:
        raise reading.error_as_sent(error) from None


def _add_mask(prediction: Prediction, sent: Content, text: _Text) -> list[Notice]:
    """Returns its warnings."""
    masker, tags = Masker(sent), prediction["tags"]
    prediction.update(cast(Prediction, masker.as_field(tags)))
    earlier = text.reading.warnings_with(text.encoded.warnings)
    return list(masker.warnings(tags, (notice["code"] for notice in earlier)))


def _raise_at(at: int, error: InvalidInput) -> NoReturn:
    raise error.at(f"texts[{at}]") from None


def _check_choice(field: str, value: str, choices: object) -> None:
    if value not in get_args(choices):
        reason = f"it must be one of {', '.join(get_args(choices))}; received {quote(value)}"
        raise InvalidInput("invalid_request", reason).at(field)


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
