"""What a row's label says, however it is written."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from probeserve.types import Tag

# One class; or the categories that apply; or a yes, a no or an unknown for each that is named.
Truth = str | list[str] | dict[str, bool | None]

UNKNOWN = -1  # an answer as a number, beside 0 and 1


class Known(NamedTuple):
    """All that a row says of itself. A head reads one of the two."""

    truth: Truth | None = None
    tags: list[Tag] | None = None

    @property
    def labels(self) -> list[str]:
        return [*applying(self.truth or []), *(tag["label"] for tag in self.tags or ())]


def applying(truth: Truth) -> list[str]:
    if isinstance(truth, Mapping):
        return [category for category, applies in truth.items() if applies]
    return [truth] if isinstance(truth, str) else truth


def named(truth: Truth) -> list[str]:
    return [truth] if isinstance(truth, str) else list(truth)


def answers(truth: Truth, categories: Iterable[str]) -> list[bool | None]:
    """A list says no to whatever it leaves out. An object leaves it unknown."""
    if isinstance(truth, Mapping):
        return [truth.get(category) for category in categories]
    listed = set(named(truth))
    return [category in listed for category in categories]


def coded(said: Iterable[bool | None]) -> list[int]:
    return [UNKNOWN if one is None else int(one) for one in said]


def as_number(label: str) -> float | None:
    try:
        number = float(label)
    except ValueError:
        return None
    return number if math.isfinite(number) else None
