"""Where the ids that we would give a model stand among those that it was given."""

from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import takewhile
from operator import eq
from typing import NamedTuple

# `SequenceMatcher` takes up to cubic time. So it gets so many pairs in all, and any short parts.
_MOST_PAIRS, _FEW_PAIRS = 300**2, 24**2
_LANDMARK = 8  # ids


class Stretch(NamedTuple):
    is_same: bool
    start: int  # among the expected ids
    end: int
    first: int  # among those that were read
    last: int


def compared(expected: list[int], ids: list[int]) -> Iterator[Stretch]:
    """In order, and together they cover both lists."""
    start = first = 0
    between = _Parts().between
    if len(expected) * len(ids) > _MOST_PAIRS:
        theirs = _landmarks(ids)
        for landmark, end in _landmarks(expected).items():
            if end >= start and (last := theirs.get(landmark, -1)) >= first:
                yield from between(expected[start:end], ids[first:last], start, first)
                start, first = end + _LANDMARK, last + _LANDMARK
                yield Stretch(True, end, start, last, first)
    yield from between(expected[start:], ids[first:], start, first)


def _landmarks(ids: list[int]) -> dict[tuple[int, ...], int]:
    """The runs that occur once, and where each begins."""
    runs = list(zip(*(ids[at:] for at in range(_LANDMARK)), strict=False))
    counts = Counter(runs)
    return {run: at for at, run in enumerate(runs) if counts[run] == 1}


class _Parts:
    def __init__(self) -> None:
        self._pairs_left = _MOST_PAIRS

    def between(
        self, expected: list[int], ids: list[int], start: int, first: int
    ) -> Iterator[Stretch]:
        """Of two parts that begin at those positions. Long ones are compared only at their ends."""
        if not (expected or ids):
            return
        if (num_pairs := len(expected) * len(ids)) <= max(self._pairs_left, _FEW_PAIRS):
            self._pairs_left -= num_pairs * (num_pairs > _FEW_PAIRS)
            for kind, a, b, c, d in SequenceMatcher(
                None, expected, ids, autojunk=False
            ).get_opcodes():
                yield Stretch(kind == "equal", start + a, start + b, first + c, first + d)
            return
        head = _num_shared(expected, ids)
        tail = _num_shared(expected[head:][::-1], ids[head:][::-1])
        end, last = start + len(expected), first + len(ids)
        if not (head or tail):
            yield Stretch(False, start, end, first, last)
            return
        yield Stretch(True, start, start + head, first, first + head)
        middles = expected[head : len(expected) - tail], ids[head : len(ids) - tail]
        yield from self.between(*middles, start + head, first + head)
        yield Stretch(True, end - tail, end, last - tail, last)


def _num_shared(one: list[int], other: list[int]) -> int:
    return sum(takewhile(bool, map(eq, one, other)))
