"""A text's pooled activations, with no probe."""

import base64
from collections.abc import Mapping

import torch
from torch import Tensor

from probeserve.errors import InvalidInput, ProbeserveError
from probeserve.tokens.encoding import Encoded, TokenHandling
from schemas.base import Notice
from schemas.batches import Embedded, EmbedItem, Failure
from schemas.embeddings import Pooling
from schemas.texts import plain_span
from workers.activations.model import Transformer


def embed(model: Transformer, items: Mapping[int, EmbedItem]) -> dict[int, Embedded | Failure]:
    failures: dict[int, Embedded | Failure] = {}
    layers, texts = {}, {}
    for at, item in items.items():
        try:
            layers[at] = _layer(model, item.pooling)
            texts[at] = _encode(model, item)
        except ProbeserveError as error:
            failures[at] = Failure.of(error)
    if not texts:
        return failures
    vectors: dict[int, Tensor] = {}
    indices = list(texts)
    num_pooled = {at: text.num_pooled for at, text in texts.items()}  # each counts every window
    for index, by_layer in model.stream_windows([*texts.values()], {*layers.values()}, urgent=True):
        at = indices[index]
        tokens = by_layer[layers[at]].float()
        if items[at].pooling.pool == "last":
            vectors[at] = tokens[-1].clone()
        else:
            vectors[at] = tokens.sum(0) / num_pooled[at] + vectors.get(at, 0)
    return failures | {at: _outcome(vectors[at], text) for at, text in texts.items()}


def _layer(model: Transformer, pooling: Pooling) -> int:
    layer = model.info.default_layer if pooling.layer is None else pooling.layer
    model.info.check_layer(layer, "layer")  # this worker may have loaded less than the last one
    return layer


def _encode(model: Transformer, item: EmbedItem) -> Encoded:
    pooling = item.pooling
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
        warnings=list(map(Notice.model_validate, text.warnings)) or None,
    )
