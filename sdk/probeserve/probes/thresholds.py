"""Thresholds are a list in the code. The wire has two shapes, which `Head.on_the_wire` makes."""

from collections.abc import Mapping

from probeserve.probes.heads.base import Value
from probeserve.types import ProbeCard, Threshold


def from_the_wire(one: Value | None, by_label: Mapping[str, Value]) -> list[Value]:
    return [one] if one else list(by_label.values())


def thresholds_of(card: ProbeCard) -> list[Threshold]:
    """None, one for the positive class, or one for each category."""
    return from_the_wire(card["threshold"], card.get("thresholds", {}))
