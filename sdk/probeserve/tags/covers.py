"""The stretches of one string that are masked."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import NamedTuple


class Cover(NamedTuple):
    start: int
    end: int
    label: str

    @property
    def placeholder(self) -> str:
        return f"<{self.label}>"


def apart(covers: Iterable[Cover]) -> list[Cover]:
    """In order. Where two overlap, the first has what they share, or all if their labels agree."""
    found: list[Cover] = []
    for cover in sorted(covers, key=lambda one: (one.start, -one.end)):
        if not found or cover.start >= found[-1].end:
            found.append(cover)
        elif cover.end <= found[-1].end:
            continue
        elif cover.label == found[-1].label:
            found[-1] = found[-1]._replace(end=cover.end)
        else:
            found.append(cover._replace(start=found[-1].end))
    return found


def within(covers: list[Cover], start: int, end: int) -> Iterator[Cover]:
    """What the covers, which are apart, have of a stretch. It is counted from its own start."""
    for at in range(bisect_right(covers, start, key=lambda one: one.end), len(covers)):
        if (cover := covers[at]).start >= end or start == end:
            return
        yield Cover(max(cover.start, start) - start, min(cover.end, end) - start, cover.label)


def covered(text: str, covers: Iterable[Cover]) -> str:
    parts, done = [], 0
    for cover in apart(covers):
        parts += [text[done : cover.start], cover.placeholder]
        done = cover.end
    return "".join([*parts, text[done:]])
