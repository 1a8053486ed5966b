"""Which specs a job fits at which layers, and in what order."""

from typing import NamedTuple

from schemas.specs import AttentionSpec, BlendSpec
from schemas.training import TrainRequest

_SHALLOWEST_EXTRA = 2  # llama.cpp cannot steer before it


class Step(NamedTuple):
    spec_index: int
    layer: int | None  # None for a blend, which comes last and draws on every layer


def schedule(request: TrainRequest, depth: int, has_room: bool = True) -> list[Step]:
    """Without `has_room`, the extras add no layer."""
    singles, blends = _indices(request)
    steps = [Step(at, layer) for layer in asked_layers(request, depth) for at in singles]
    for layer in extra_layers(request, depth) if has_room else ():
        steps.append(Step(request.specs.index(AttentionSpec()), layer))
    return steps + [Step(at, None) for at in blends]


def count_steps(request: TrainRequest, depth: int) -> int:
    """Without making them, since a request may ask for billions."""
    singles, blends = map(len, _indices(request))
    return singles * len(asked_layers(request, depth)) + len(extra_layers(request, depth)) + blends


def asked_layers(request: TrainRequest, depth: int) -> list[int]:
    if request.layers == "all":
        return list(range(depth + 1))
    return list(dict.fromkeys(request.layers or [depth // 2]))


def extra_layers(request: TrainRequest, depth: int) -> list[int]:
    """The deeper one keeps the forward pass within 1.3 times that to half the depth."""
    if not (request.extras and request.layers is None):
        return []
    candidates = {depth // 3, depth // 2 * 13 // 10} - {depth // 2}
    return sorted(layer for layer in candidates if layer >= _SHALLOWEST_EXTRA)


def _indices(request: TrainRequest) -> tuple[list[int], list[int]]:
    """Of the specs that are fitted at each layer, and of the blends."""
    by_kind: tuple[list[int], list[int]] = [], []
    for at, spec in enumerate(request.specs):
        by_kind[isinstance(spec, BlendSpec)].append(at)
    return by_kind
