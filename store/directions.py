"""How a probe's directions are stored. They are computed at fit time, so the API needs no torch."""

from collections.abc import Sequence

import numpy as np
from safetensors.numpy import load, save

from schemas.probes import Direction, Directions, ProbeCard


def to_bytes(directions: Sequence[Direction], labels: list[str], typical_norm: float) -> bytes:
    classes = [-1 if d.label is None else labels.index(d.label) for d in directions]
    return save(
        {
            "vectors": np.array([d.vector for d in directions], dtype=np.float32),
            "weights": np.array([d.weight for d in directions], dtype=np.float64),
            "signed": np.array([d.signed for d in directions], dtype=bool),
            "classes": np.array(classes, dtype=np.int32),
            "typical_norm": np.array([typical_norm]),
        }
    )


def from_bytes(data: bytes, card: ProbeCard) -> Directions:
    stored = load(data)
    columns = (stored[name].tolist() for name in ("classes", "weights", "signed", "vectors"))
    return Directions(
        model=card.model,
        revision=card.revision,
        layer=card.layers[0],
        typical_norm=stored["typical_norm"][0],
        directions=[
            Direction(label=None if at < 0 else card.labels[at], weight=w, signed=s, vector=v)
            for at, w, s, v in zip(*columns, strict=True)
        ],
    )
