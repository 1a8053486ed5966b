"""A model proves itself before it serves: whole weights, and passes that agree."""

import logging
from collections.abc import Collection
from typing import Any

import torch

from probeserve.models.hooked import HookedPass
from probeserve.models.network import find_blocks
from probeserve.models.passes import ForwardPass
from probeserve.models.proof import Proof
from probeserve.tokens.encoding import Encoder
from workers.activations.packed import PackedPass

logger = logging.getLogger(__name__)

_INT8_TOLERANCE = 0.35  # on SmolLM2, int8 alone makes 0.08


class PackedPassDiffers(ValueError):
    """By then it has taken the network's weights, so the general pass needs a new load."""


def refuse_missing(model: Any, network: Any, missing: Collection[str], encoder: Encoder) -> None:
    """transformers draws a missing weight at random. Only one that is never read may be missing."""
    absent = {name: weight for name, weight in model.named_parameters() if name in missing}
    if not absent:
        return
    for weight in absent.values():
        weight.data.fill_(torch.nan)  # so that reading it shows, now or ever
    of_blocks = set(map(id, find_blocks(network).parameters()))
    is_read = any(id(weight) in of_blocks for weight in absent.values())
    if is_read or not _is_finite(Proof(network, encoder).alone(HookedPass(network))):
        raise ValueError(
            f"the checkpoint lacks {len(absent)} of the weights of {type(model).__name__}, such as "
            f"{', '.join(list(absent)[:3])}; were they saved under a prefix, or by another class?"
        )


def proven_pass(network: Any, encoder: Encoder, packed: bool, int8: bool) -> ForwardPass:
    proof = Proof(network, encoder)
    general = HookedPass(network)
    try:
        alone = proof.alone(general)
    except Exception as error:
        raise ValueError(f"it cannot read a short text: {error!r}") from error
    if not _is_finite(alone):
        raise ValueError("its activations on a short text are not finite")

    if packed:
        del general  # it holds the blocks, which the packed pass frees one by one
        fast = PackedPass(network, int8)
        if (gap := proof.gap(fast, alone)) > (_INT8_TOLERANCE if int8 else proof.tolerance):
            raise PackedPassDiffers(f"the packed pass is {gap:.1%} off transformers' own")
        return fast

    proof.settle_batching(general, alone)
    if not general.can_batch:
        if (gap := proof.gap(general, alone)) > proof.tolerance:
            raise ValueError(f"its activations on one text move by {gap:.1%} from run to run")
        logger.warning("padding moves this model's activations, so it reads one text at a time")
    return general


def _is_finite(by_layer: dict[int, torch.Tensor]) -> bool:
    return all(x.isfinite().all() for x in by_layer.values())
