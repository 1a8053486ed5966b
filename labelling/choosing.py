"""The rows whose labels would teach the most, with no near-duplicates among them."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from labelling.arrays import Features, Indices
from labelling.pool import Pool
from schemas.rankings import Reason

_BLOCK, _MOST_BLOCKS = 500, 40


class Aim(NamedTuple):
    """One order in which to take rows."""

    column: int
    reason: Reason


def choose(
    pool: Pool,
    scores: Features,
    free: Indices,
    aims: Sequence[Aim],
    avoided: Indices,
    size: int,
) -> dict[int, Reason]:
    """The best of `free` by each aim in turn, unlike each other and unlike those `avoided`."""
    candidates, chosen = _in_turns(scores, free, aims), dict[int, Reason]()
    for _ in range(_MOST_BLOCKS):
        block = list(islice(candidates, _BLOCK))
        own = pool.features[[row for row, _ in block]]
        nearest = (own @ pool.features[[*avoided, *chosen]].T).max(1, initial=-1)
        is_out = nearest > pool.near_duplicate
        are_alike = own @ own.T > pool.near_duplicate
        for at, (row, reason) in enumerate(block):
            if not is_out[at]:
                chosen[row] = reason
                is_out |= are_alike[at]
            if len(chosen) == size:
                return chosen
    return chosen


def _in_turns(scores: Features, free: Indices, aims: Sequence[Aim]) -> Iterator[tuple[int, Reason]]:
    depth = _BLOCK * _MOST_BLOCKS // max(len(aims), 1) + 1

    def in_order(aim: Aim) -> Iterator[tuple[int, Reason]]:
        own = scores[free, aim.column]
        order = np.argsort(np.abs(own) if aim.reason == "uncertain" else -own)
        return ((row, aim.reason) for row in free[order[:depth]].tolist())

    return chain.from_iterable(zip(*map(in_order, aims), strict=True))


def near_duplicates(pool: Pool, rows: Sequence[int]) -> dict[int, list[int]]:
    """For those of the rows that have any among the others."""
    indices = np.array(rows, np.int64)
    are_alike = np.triu(pool.features[indices] @ pool.features[indices].T > pool.near_duplicate, 1)
    are_alike |= are_alike.T
    return {
        int(indices[at]): indices[are_alike[at]].tolist() for at in np.flatnonzero(are_alike.any(1))
    }
