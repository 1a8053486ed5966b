"""Where the ids that we would give a model stand among those that it was given."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

# An exact comparison takes quadratic time. Past this many pairs, common ids begin no match.
_MOST_PAIRS = 1000**2


class Stretch(NamedTuple):
    is_same: bool
    start: int  # among the expected ids
    end: int
    first: int  # among those that were read
    last: int


def compared(expected: list[int], ids: list[int]) -> Iterator[Stretch]:
    """In order, and together they cover both lists."""
    is_long = len(expected) * len(ids) > _MOST_PAIRS
    for kind, *edges in SequenceMatcher(None, expected, ids, autojunk=is_long).get_opcodes():
        yield Stretch(kind == "equal", *edges)
