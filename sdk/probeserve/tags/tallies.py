"""How far the tags that were found in a text agree with its known ones."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from probeserve.tags.strings import AnyTag, Place, Placed, in_order, position


class Tally(NamedTuple):
    known_chars: int
    found_chars: int
    shared_chars: int  # whatever their labels
    known_tags: int
    found_tags: int
    exact_tags: int  # with the same edges and the same label


def tally(known: Sequence[AnyTag], found: Sequence[AnyTag]) -> Tally:
    return Tally(
        known_chars=sum(tag["end"] - tag["start"] for tag in known),
        found_chars=sum(tag["end"] - tag["start"] for tag in found),
        shared_chars=sum(_overlaps(in_order(known), in_order(found))),
        known_tags=len(known),
        found_tags=len(found),
        exact_tags=len(known) - len(unmatched(known, found)),
    )


def unmatched(tags: Sequence[Placed], others: Sequence[AnyTag]) -> list[Placed]:
    """Those of `tags` that none of the others equals in place and label."""
    theirs = set(map(_identity, others))
    return [tag for tag in tags if _identity(tag) not in theirs]


def _identity(tag: AnyTag) -> tuple[Place, int, int, str]:
    return Place.of(tag), tag["start"], tag["end"], tag["label"]


def _overlaps(left: Sequence[AnyTag], right: Sequence[AnyTag]) -> Iterator[int]:
    """The tags of each side are in order, and apart."""
    i = j = 0
    while i < len(left) and j < len(right):
        one, other = left[i], right[j]
        if Place.of(one) == Place.of(other):
            yield max(min(one["end"], other["end"]) - max(one["start"], other["start"]), 0)
        if position(one, one["end"]) < position(other, other["end"]):
            i += 1
        else:
            j += 1
