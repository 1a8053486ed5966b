"""Whether a caller's model, tokenizer or activations are those that a probe was trained on."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from numbers import Integral
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import torch
from huggingface_hub import CacheNotFound, scan_cache_dir
from torch import Tensor, nn
from transformers import PreTrainedModel

from probeserve.errors import InvalidInput, quote
from probeserve.models.hooked import HookedPass
from probeserve.models.network import text_stack
from probeserve.models.proof import Proof
from probeserve.models.revisions import fingerprint
from probeserve.notices import warn, warn_of
from probeserve.probes.precisions import precision_doubts
from probeserve.probes.probe import Probe
from probeserve.tokens.encoding import Encoder, Frame
from probeserve.tokens.templates import template_digest
from probeserve.types import Content, Notice, ProbeCard

_SINK_RATIO, _SCALE_RATIO = 10, 3

_revisions: WeakKeyDictionary[Any, set[str]] = WeakKeyDictionary()
_can_batch: WeakKeyDictionary[Any, dict[int, bool]] = WeakKeyDictionary()


def checked_network(probe: Probe, model: Any) -> Any:
    return text_stack(checked_model(probe, model))


def checked_model(probe: Probe, model: Any) -> Any:
    """The transformers model, from inside any wrapper: an adapter's, or torch's own."""
    modules = model.modules() if isinstance(model, nn.Module) else []
    inner = next((module for module in modules if isinstance(module, PreTrainedModel)), None)
    if inner is None:
        reason = f"this is not a transformers model, but a {type(model).__name__}"
        raise InvalidInput("model_mismatch", reason).at("model")
    check_shape(probe, text_stack(inner).config)
    _check_weights(probe.card, inner)
    return inner


def checked_pass(network: Any, encoder: Encoder, layer: int) -> HookedPass:
    """Tried once for each model, as the service tries its own: does padding move a text?"""
    forward = HookedPass(network)
    if layer not in (known := _can_batch.setdefault(network, {})):
        proof = Proof(network, encoder, layer)
        proof.settle_batching(forward, proof.alone(forward))
        known[layer] = forward.can_batch
    forward.can_batch = known[layer]
    return forward


def check_shape(probe: Probe, config: Any) -> None:
    card = probe.card
    depth, width, own_width = config.num_hidden_layers, config.hidden_size, probe.width
    own_depth = card.get("model_depth")  # cards of 0.1.0 lack a depth
    deepest = max(probe.layers)
    if width != own_width or depth < deepest or own_depth not in (None, depth):
        raise InvalidInput(
            "model_mismatch",
            f"the probe reads {card['model']}, which has {own_depth or f'{deepest} or more'} "
            f"blocks of width {own_width}; this model has {depth} of width {width}",
            "model",
        )


def _check_weights(card: ProbeCard, model: Any) -> None:
    name = model.config.name_or_path
    if model not in _revisions:  # hashing a folder takes a while
        _revisions[model] = _possible_revisions(name)
    is_its_snapshot = Path(name).name == card["revision"]  # the cache names folders by commit
    if not is_its_snapshot and _revisions[model] != {card["revision"]}:
        own = " or ".join(sorted(_revisions[model])) or "an unknown revision"
        warn(
            "revision_mismatch",
            f"the probe was trained on {card['model']} at {card['revision']}, and this model is "
            f"{name or 'unnamed'} at {own}; on other weights its scores may mean nothing",
        )
    elif getattr(model, "peft_config", None):
        warn("revision_mismatch", "this model has an adapter, and the probe was trained without it")
    warn_of(precision_warnings(card, str(model.dtype).removeprefix("torch.")))


def precision_warnings(card: ProbeCard, dtype: str) -> Iterator[Notice]:
    if dtype != card["dtype"]:
        reason = f"the probe was trained in {card['dtype']} and this model runs in {dtype}"
        yield Notice(code="precision_differs", message=f"{reason}, so scores will differ a little")
    yield from precision_doubts(card, dtype)


def _possible_revisions(name: str) -> set[str]:
    """A loaded model keeps its name but not its commit, so any in the hub's cache may be it."""
    if name and Path(name).is_dir():
        return {fingerprint(Path(name))}
    with suppress(CacheNotFound):
        repos = [repo for repo in scan_cache_dir().repos if repo.repo_id == name]
        return {revision.commit_hash for repo in repos for revision in repo.revisions}
    return set()


def checked_encoder(card: ProbeCard, tokenizer: Any, contents: list[Content]) -> Encoder:
    """The card's own start and end tokens win: callers often change a tokenizer's special ones."""
    if not (recorded := card.get("tokenization")):  # cards of 0.1.0 lack it
        return _encoder(tokenizer, None)
    encoder = _encoder(tokenizer, Frame(tuple(recorded["prefix"]), tuple(recorded["suffix"])))
    if encoder.tokenization["sample"] != recorded["sample"]:
        reason = f"this tokenizer gives other ids than that of {card['model']}"
        raise InvalidInput("tokenizer_mismatch", reason, "tokenizer")
    has_conversations = not all(isinstance(content, str) for content in contents)
    if has_conversations and template_digest(tokenizer) != recorded["chat_template"]:
        reason = f"this tokenizer's chat template is not that of {card['model']}"
        raise InvalidInput("tokenizer_mismatch", reason, "tokenizer")
    return encoder


@lru_cache(4)  # an encoder copies the whole vocabulary
def _encoder(tokenizer: Any, frame: Frame | None) -> Encoder:
    return Encoder(tokenizer, frame=frame)


def checked_ids(ids: Any) -> list[int]:
    """One sequence's, from a list, a tensor or an array."""
    found = ids.tolist() if hasattr(ids, "tolist") else ids
    if not isinstance(found, Sequence) or not all(isinstance(one, Integral) for one in found):
        reason = f"give a list of one sequence's token ids; received {quote(found)}"
        raise InvalidInput("invalid_request", reason).at("ids")
    return list(map(int, found))


def checked_layers(probe: Probe, activations: Mapping[int, Any]) -> dict[int, Tensor]:
    """The probe's own, each [T, D]."""
    if not isinstance(activations, Mapping) or set(probe.layers) - activations.keys():
        wanted = ", ".join(f"{layer}: tokens" for layer in probe.layers)
        raise _mismatch(f"give a dictionary by layer, such as {{{wanted}}}")
    by_layer = {k: torch.as_tensor(activations[k]).detach().float() for k in probe.layers}
    for tokens in by_layer.values():
        if tokens.ndim != 2 or tokens.shape[1] != probe.width or not len(tokens):
            raise _mismatch(f"one text's are [tokens, {probe.width}]; received {[*tokens.shape]}")
    if len(counts := {len(tokens) for tokens in by_layer.values()}) > 1:
        raise _mismatch(f"every layer must have the same tokens; received {sorted(counts)} rows")
    return by_layer


def _mismatch(reason: str) -> InvalidInput:
    return InvalidInput("activations_mismatch", reason).at("activations")


def check_norms(probe: Probe, layer: int, tokens: Tensor, typical_norm: float | None) -> None:
    norms = tokens.norm(dim=1)
    usual = float(norms.median())
    if (longest := float(norms.max())) > _SINK_RATIO * usual:
        warn(
            "start_token_pooled",
            f"row {int(norms.argmax())} has norm {longest:.3g} and a usual one {usual:.3g}, as "
            "at position 0; run the model with a start token, and leave out its row and padding",
        )
        if probe.damping is None:
            fact = "a probe from before 0.3.0 lets that row decide its score"
            warn("sink_not_damped", f"{fact}; call `score` once with the model, or train it again")
    elif typical_norm and max(usual, typical_norm) > _SCALE_RATIO * min(usual, typical_norm):
        warn(
            "activations_unlike_training",
            f"a usual row has norm {usual:.3g}, against {typical_norm:.3g} in training; layer "
            f"{layer} is the stream after that many blocks, before any final norm",
        )
