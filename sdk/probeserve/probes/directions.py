"""A probe's directions. They are computed at fit time and stored, so the API needs no torch."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load, save

from probeserve.errors import InvalidInput, quote
from probeserve.probes.heads import Head, make_head
from probeserve.types import Direction, Directions, ProbeCard


class OfLayer(NamedTuple):
    directions: list[Direction]
    typical_norm: float


def to_bytes(by_layer: Sequence[OfLayer], labels: list[str]) -> bytes | None:
    """`by_layer` is in the card's order."""
    if not (directions := [direction for layer in by_layer for direction in layer.directions]):
        return None
    slots = [slot for slot, layer in enumerate(by_layer) for _ in layer.directions]
    classes = [-1 if d["label"] is None else labels.index(d["label"]) for d in directions]
    return save(
        {
            "vectors": np.array([d["vector"] for d in directions], dtype=np.float32),
            "weights": np.array([d["weight"] for d in directions], dtype=np.float64),
            "signed": np.array([d["signed"] for d in directions], dtype=bool),
            "classes": np.array(classes, dtype=np.int32),
            "typical_norm": np.array([layer.typical_norm for layer in by_layer]),
            "slots": np.array(slots, dtype=np.int32),
        }
    )


def from_bytes(
    data: bytes | None,
    card: ProbeCard,
    label: str | None = None,
    k: int | None = None,
    layer: int | None = None,
) -> Directions:
    """The strongest k, by default of the first layer; with a label, of those that raise it."""
    if data is None:
        reason = f"this {card['method']} probe has no directions in the residual stream"
        raise InvalidInput("directions_unsupported", reason)
    stored, labels = load(data), card["labels"]
    slots = stored.get("slots", np.zeros(len(stored["weights"]), int))  # 0.1.0 had one layer
    slot_of = {card["layers"][slot]: slot for slot in slots.tolist()}
    layer = card["layers"][slots[0]] if layer is None else layer
    if layer not in slot_of:
        reason = f"this probe has directions at layers {list(slot_of)}; received {quote(layer)}"
        raise InvalidInput("layer_unknown", reason).at("layer")
    is_here = slots == slot_of[layer]
    names = ("classes", "weights", "signed", "vectors")
    columns = (stored[name][is_here].tolist() for name in names)
    found = [
        Direction(label=None if at < 0 else labels[at], weight=w, signed=s, vector=v)
        for at, w, s, v in zip(*columns, strict=True)
    ]
    if label is not None:
        head = make_head(card["task"], labels)
        found = [d for d in (towards(label, d, head) for d in found) if d["label"] == label]
        if not found:
            reason = f"no direction raises {quote(label)}; the classes are {quote(labels)}"
            raise InvalidInput("label_unknown", reason).at("label")
    return Directions(
        model=card["model"],
        revision=card["revision"],
        layer=layer,
        typical_norm=float(stored["typical_norm"][slot_of[layer]]),
        directions=found[:k],
    )


def towards(label: str | None, direction: Direction, head: Head) -> Direction:
    """Of two classes, a signed direction for one is the opposite of that for the other."""
    is_for_the_other = label in head.labels and label != direction["label"]
    if head.is_two_sided and direction["signed"] and is_for_the_other:
        return {**direction, "label": label, "vector": [-x for x in direction["vector"]]}
    return direction
