"""A fitted probe's axes, as labelled directions."""

from collections import Counter

from probeserve.probes.directions import towards
from probeserve.probes.forms.base import Form
from probeserve.probes.heads import Categories, Head, Side
from probeserve.types import Direction
from workers.activations.layer import Activations

_MAX_UNSIGNED = 128


def find_directions(
    form: Form, train: Activations, head: Head, positive_label: str | None
) -> list[Direction]:
    sample = train.sample() if form.reads == "tokens" else getattr(train, form.reads)
    axes = sorted(form.axes(sample, head.is_relative), key=lambda axis: -abs(axis.effect))
    has_categories = isinstance(head, Categories)
    most = max(_MAX_UNSIGNED // head.num_outputs, 4) if has_categories else _MAX_UNSIGNED
    directions, num_unsigned = [], Counter[int]()
    for output, effect, signed, vector in axes:
        # Among many classes, an axis that lowers one is listed under those that it raises.
        # One that lowers a category raises nothing.
        raises_nothing = effect < 0 and (head.is_relative or has_categories)
        quota = output if has_categories else 0
        if not signed and (num_unsigned[quota] == most or raises_nothing):
            continue
        num_unsigned[quota] += not signed
        label = head.label_of(Side(output, -1 if effect < 0 else 1))
        weight = effect if label is None else abs(effect)
        direction = Direction(label=label, weight=weight, signed=signed, vector=vector.tolist())
        directions.append(towards(positive_label, direction, head))
    return directions
