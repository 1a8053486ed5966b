"""Which specs a job fits at which layers, and in what order."""

import math
from typing import NamedTuple

from schemas.models import ModelInfo
from schemas.specs import AttentionSpec
from schemas.training import TrainRequest

_SHALLOWEST_EXTRA = 2  # llama.cpp cannot steer before it


class Step(NamedTuple):
    spec_index: int
    layer: int | None  # None for an ensemble or a tagging method, which draws on every layer


def schedule(request: TrainRequest, model: ModelInfo, has_room: bool = True) -> list[Step]:
    """Without `has_room`, the extras add no layer."""
    singles, ensembles = _indices(request)
    steps = [Step(at, layer) for layer in asked_layers(request, model) for at in singles]
    if has_room:
        for layer in extra_layers(request, model):
            steps.append(Step(request.specs.index(AttentionSpec()), layer))
    return steps + [Step(at, None) for at in ensembles]


def count_steps(request: TrainRequest, model: ModelInfo | None) -> int:
    """Without making them, since a request may ask for billions. With no model, the fewest."""
    singles, ensembles = map(len, _indices(request))
    if model is None:
        num_layers = len(set(request.layers)) if isinstance(request.layers, list) else 1
        return singles * num_layers + ensembles
    num_extra = len(extra_layers(request, model))
    return singles * len(asked_layers(request, model)) + num_extra + ensembles


def asked_layers(request: TrainRequest, model: ModelInfo) -> list[int]:
    if request.layers == "all":
        return list(range(model.deepest + 1))
    if request.layers:
        return list(dict.fromkeys(request.layers))
    if any(spec.is_per_token for spec in request.specs):
        # Early layers say which word a token is, and later ones what it means there.
        middle = model.default_layer
        return sorted({math.ceil(middle / 4), math.ceil(2 * middle / 3), middle})
    return [model.default_layer]


def extra_layers(request: TrainRequest, model: ModelInfo) -> list[int]:
    return _around_the_default(model) if request.extras and request.layers is None else []


def spread_layers(model: ModelInfo) -> list[int]:
    """Those of the default job, with its extras."""
    return sorted([model.default_layer, *_around_the_default(model)])


def _around_the_default(model: ModelInfo) -> list[int]:
    """The deeper one keeps the forward pass within 1.3 times that to half the depth."""
    shallower = model.depth // 3 if model.deepest >= model.depth // 2 else model.deepest * 2 // 3
    deeper = min(model.depth // 2 * 13 // 10, model.deepest)
    candidates = {shallower, deeper} - {model.default_layer}
    return sorted(layer for layer in candidates if layer >= _SHALLOWEST_EXTRA)


def _indices(request: TrainRequest) -> tuple[list[int], list[int]]:
    """Of the specs that are fitted at each layer, and of those that are fitted once."""
    is_once = [spec.is_ensemble or spec.is_per_token for spec in request.specs]
    singles = [at for at, once in enumerate(is_once) if not once]
    return singles, [at for at, once in enumerate(is_once) if once]
