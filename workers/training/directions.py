"""A fitted probe's axes, as labelled directions."""

from probeserve.probes.directions import towards
from probeserve.probes.forms.base import Form
from probeserve.probes.heads import Head, Side
from probeserve.types import Direction
from workers.activations.layer import Activations

_MAX_UNSIGNED = 128


def find_directions(
    form: Form, train: Activations, head: Head, positive_label: str | None
) -> list[Direction]:
    sample = train.sample() if form.reads == "tokens" else getattr(train, form.reads)
    axes = sorted(form.axes(sample, head.is_relative), key=lambda axis: -abs(axis.effect))
    directions, num_unsigned = [], 0
    for output, effect, signed, vector in axes:
        # Among many classes, an axis that lowers one is listed under those that it raises.
        if not signed and (num_unsigned == _MAX_UNSIGNED or (head.is_relative and effect < 0)):
            continue
        num_unsigned += not signed
        label = head.label_of(Side(output, -1 if effect < 0 else 1))
        weight = effect if label is None else abs(effect)
        direction = Direction(label=label, weight=weight, signed=signed, vector=vector.tolist())
        directions.append(towards(positive_label, direction, head))
    return directions
