"""Whether a caller's model, tokenizer or activations are those that a probe was trained on."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from huggingface_hub import CacheNotFound, scan_cache_dir
from torch import Tensor

from probeserve.errors import InvalidInput
from probeserve.models.revisions import fingerprint
from probeserve.notices import warn
from probeserve.probes.probe import Probe
from probeserve.tokens.encoding import Encoder, Frame
from probeserve.types import ProbeCard

_SINK_RATIO, _SCALE_RATIO = 10, 3

_revisions: WeakKeyDictionary[Any, set[str]] = WeakKeyDictionary()


def check_model(probe: Probe, network: Any, name: str) -> None:
    card, config = probe.card, network.config
    depth, width, own_width = config.num_hidden_layers, config.hidden_size, len(probe.form.center)
    own_depth = card.get("model_depth")  # cards of 0.1.0 lack it
    if width != own_width or depth < probe.layer or own_depth not in (None, depth):
        raise InvalidInput(
            "model_mismatch",
            f"the probe reads {card['model']}, which has {own_depth or f'{probe.layer} or more'} "
            f"blocks of width {own_width}; this model has {depth} of width {width}",
            "model",
        )
    if network not in _revisions:  # hashing a folder takes a while
        _revisions[network] = _possible_revisions(name)
    is_its_snapshot = Path(name).name == card["revision"]  # the cache names folders by commit
    if not is_its_snapshot and _revisions[network] != {card["revision"]}:
        own = " or ".join(sorted(_revisions[network])) or "an unknown revision"
        warn(
            "revision_mismatch",
            f"the probe was trained on {card['model']} at {card['revision']}, and this model is "
            f"{name or 'unnamed'} at {own}; on other weights its scores may mean nothing",
        )
    if (dtype := str(network.dtype).removeprefix("torch.")) != card["dtype"]:
        reason = f"the probe was trained in {card['dtype']} and this model runs in {dtype}"
        warn("precision_differs", f"{reason}, so scores will differ a little")


def _possible_revisions(name: str) -> set[str]:
    """A loaded model keeps its name but not its commit, so any in the hub's cache may be it."""
    if name and Path(name).is_dir():
        return {fingerprint(Path(name))}
    with suppress(CacheNotFound):
        repos = [repo for repo in scan_cache_dir().repos if repo.repo_id == name]
        return {revision.commit_hash for repo in repos for revision in repo.revisions}
    return set()


def checked_encoder(card: ProbeCard, tokenizer: Any) -> Encoder:
    """The card's own start and end tokens win: callers often change a tokenizer's special ones."""
    if not (recorded := card.get("tokenization")):  # cards of 0.1.0 lack it
        return _encoder(tokenizer, None)
    encoder = _encoder(tokenizer, Frame(tuple(recorded["prefix"]), tuple(recorded["suffix"])))
    if encoder.tokenization != recorded:
        reason = f"this tokenizer gives other ids than that of {card['model']}"
        raise InvalidInput("tokenizer_mismatch", reason, "tokenizer")
    return encoder


@lru_cache(4)  # an encoder copies the whole vocabulary
def _encoder(tokenizer: Any, frame: Frame | None) -> Encoder:
    return Encoder(tokenizer, frame=frame)


def check_activations(probe: Probe, tokens: Tensor, typical_norm: float | None) -> None:
    width = len(probe.form.center)
    if tokens.ndim != 2 or tokens.shape[1] != width or not len(tokens):
        reason = f"one text's are [tokens, {width}]; received {list(tokens.shape)}"
        raise InvalidInput("activations_mismatch", reason).at("activations")
    norms = tokens.norm(dim=1)
    usual = float(norms.median())
    if norms[0] > _SINK_RATIO * usual:
        warn(
            "start_token_pooled",
            f"the first row is {norms[0] / usual:.0f} times as long as the others, as position 0 "
            "is; run the model with a start token and leave its row out, as `windows` shows",
        )
    elif typical_norm and max(usual, typical_norm) > _SCALE_RATIO * min(usual, typical_norm):
        warn(
            "activations_unlike_training",
            f"a usual row has norm {usual:.3g}, against {typical_norm:.3g} in training; layer "
            f"{probe.layer} is the stream after that many blocks, before any final norm",
        )
