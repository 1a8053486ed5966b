"""A fitted probe's axes, as labelled directions."""

from probeserve.probes.forms.base import Form
from schemas.probes import Direction
from workers.activations.layer import Activations

_MAX_UNSIGNED = 128


def find_directions(
    form: Form, train: Activations, labels: list[str], positive_label: str | None
) -> list[Direction]:
    sample = train.sample() if form.reads == "tokens" else getattr(train, form.reads)
    axes = sorted(form.axes(sample), key=lambda axis: -abs(axis.effect))
    directions, num_unsigned = [], 0
    for output, effect, signed, vector in axes:
        # Among many classes, an axis that lowers one is listed under those that it raises.
        if not signed and (num_unsigned == _MAX_UNSIGNED or (len(labels) > 2 and effect < 0)):
            continue
        num_unsigned += not signed
        label = labels[output] if labels else None
        if len(labels) == 2:
            if signed and positive_label == labels[0]:
                effect, vector = -effect, -vector
            label = (positive_label or labels[1]) if signed else labels[effect > 0]
        weight = abs(effect) if labels else effect
        directions.append(
            Direction(label=label, weight=weight, signed=signed, vector=vector.tolist())
        )
    return directions
