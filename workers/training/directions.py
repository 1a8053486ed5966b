"""A fitted probe's axes, as labelled directions."""

from collections import Counter

from probeserve.probes.directions import towards
from probeserve.probes.forms.base import Form
from probeserve.probes.heads.base import Head, Side
from probeserve.types import Direction
from workers.activations.layer import Activations

_MAX_UNSIGNED = 128


def find_directions(
    form: Form, train: Activations, head: Head, positive_label: str | None
) -> list[Direction]:
    sample = train.sample() if form.reads == "tokens" else getattr(train, form.reads)
    axes = sorted(form.axes(sample, head.is_relative), key=lambda axis: -abs(axis.effect))
    directions, num_unsigned = [], Counter[range]()
    for output, effect, signed, vector in axes:
        question = head.outputs_with(output)
        quota = max(_MAX_UNSIGNED * len(question) // head.num_outputs, 4)
        # An axis that lowers one of many classes is listed under those that it raises.
        raises_nothing = effect < 0 and not head.is_two_sided
        if not signed and (num_unsigned[question] == quota or raises_nothing):
            continue
        num_unsigned[question] += not signed
        label = head.label_of(Side(output, -1 if effect < 0 else 1))
        weight = effect if label is None else abs(effect)
        direction = Direction(label=label, weight=weight, signed=signed, vector=vector.tolist())
        directions.append(towards(positive_label, direction, head))
    return directions
