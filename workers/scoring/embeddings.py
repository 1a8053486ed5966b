"""A text's pooled activations, with no probe."""

import base64
from collections.abc import Sequence

import torch
from torch import Tensor

from probeserve.errors import InvalidInput, ProbeserveError
from probeserve.tokens.encoding import Encoded, TokenHandling
from schemas.base import Notice
from schemas.batches import Embedded, Failure, ScoreItem
from schemas.embeddings import Pooling
from schemas.texts import plain_span
from workers.activations.model import Transformer


def embed(model: Transformer, items: Sequence[ScoreItem]) -> dict[int, Embedded | Failure]:
    """By index, for each item that asks for it."""
    outcomes: dict[int, Embedded | Failure] = {}
    wanted: list[tuple[int, int, Pooling, Encoded]] = []
    for at, item in enumerate(items):
        if pooling := item.pooling:
            try:
                wanted.append((at, _layer(model, pooling), pooling, _encode(model, item, pooling)))
            except ProbeserveError as error:
                outcomes[at] = Failure.of(error)
    vectors: dict[int, Tensor] = {}
    texts, layers = [text for *_, text in wanted], {layer for _, layer, _, _ in wanted}
    for index, by_layer in model.stream_windows(texts, layers, urgent=True) if wanted else ():
        at, layer, pooling, text = wanted[index]
        tokens = by_layer[layer].float()
        if pooling.pool == "last":
            vectors[at] = tokens[-1].clone()
        else:
            vectors[at] = tokens.sum(0) / text.num_pooled + vectors.get(at, 0)
    return outcomes | {at: _outcome(vectors[at], text) for at, _, _, text in wanted}


def _layer(model: Transformer, pooling: Pooling) -> int:
    layer = model.info.default_layer if pooling.layer is None else pooling.layer
    model.info.check_layer(layer, "layer")  # this worker may have loaded less than the last one
    return layer


def _encode(model: Transformer, item: ScoreItem, pooling: Pooling) -> Encoded:
    roles = tuple(pooling.roles) if pooling.roles else None
    handling = TokenHandling(pooling.max_tokens, pooling.overflow, roles)
    return model.encoder.encode(item.content, handling, plain_span(item.span))


def _outcome(vector: Tensor, text: Encoded) -> Embedded | Failure:
    if not torch.isfinite(vector).all():
        return Failure.of(InvalidInput("activations_not_finite", "its activations are not finite"))
    return Embedded(
        vector=base64.b64encode(vector.cpu().numpy().astype("<f4").tobytes()).decode(),
        num_tokens=text.num_tokens,
        truncated=text.truncated,
        predictions={},
        warnings=list(map(Notice.model_validate, text.warnings)) or None,
    )
