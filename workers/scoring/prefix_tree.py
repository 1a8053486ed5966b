"""Windows that the model has read, as a tree of their ids in which each prefix stands once."""

from array import array
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from workers.activations.resuming import Segment
from workers.scoring.expiring_lru import CacheEntry, ExpiringLru

# Many texts share their first few tokens, and resuming there would cost more than it saves.
_LEAST_SHARED = 8


class _Node(NamedTuple):
    ids: "array[int]"
    segment: Segment


class _Match(NamedTuple):
    entry: CacheEntry[_Node]
    num_matching: int


class PrefixTree:
    """Nothing is shared between scopes."""

    def __init__(self, lru: ExpiringLru) -> None:
        self._lru = lru
        self._roots: dict[Any, CacheEntry[_Node]] = {}

    def find(self, scope: Hashable, ids: "array[int]") -> tuple[int, list[Segment]]:
        """How many of the ids have been read, and what the model made of them."""
        with self._lru.lock:
            found = [(match.entry.value, match.num_matching) for match in self._walk(scope, ids)]
        segments = [n.segment if c == len(n.ids) else n.segment.copy(0, c) for n, c in found]
        return sum(count for _, count in found), segments

    def keep(self, scope: Hashable, ids: "array[int]", start: int, new: Segment | None) -> None:
        """`new` holds the positions from `start`."""
        with self._lru.lock:
            matches = self._walk(scope, ids)
            path = [self._whole(match) for match in matches]
            known = sum(match.num_matching for match in matches)
            if new and start <= known < len(ids):  # or its opening has been dropped meanwhile
                node = _Node(ids[known:], new.copy(known - start) if known > start else new)
                index = path[-1].children if path else self._roots
                key = ids[known] if path else _root(scope, ids)
                self._lru.add(CacheEntry(index, key, node, node.segment.num_bytes))
            for entry in reversed(path):  # so that a node is dropped only after its children
                self._lru.touch(entry)
            self._lru.trim()

    def _walk(self, scope: Hashable, ids: "array[int]") -> list[_Match]:
        matches, at = [], 0
        entry = self._roots.get(_root(scope, ids))
        while entry:
            own = entry.value.ids
            count = _num_shared(own, ids[at : at + len(own)])
            matches.append(_Match(entry, count))
            at += count
            entry = entry.children.get(ids[at]) if count == len(own) and at < len(ids) else None
        return matches

    def _whole(self, match: _Match) -> CacheEntry[_Node]:
        """Splits off what did not match. That part keeps its age, so sharing never prolongs it."""
        tail, count = match
        ids, segment = tail.value
        if count == len(ids):
            return tail
        opening = _Node(ids[:count], segment.copy(0, count))
        children = {ids[count]: tail}
        head = CacheEntry(tail.index, tail.key, opening, opening.segment.num_bytes, children)
        tail.index, tail.key = head.children, ids[count]
        tail.value = _Node(ids[count:], segment.copy(count))
        self._lru.resize(tail, tail.value.segment.num_bytes)
        self._lru.add(head)
        return head


def _root(scope: Hashable, ids: "array[int]") -> Hashable:
    return scope, ids[:_LEAST_SHARED].tobytes()


def _num_shared(one: "array[int]", other: "array[int]") -> int:
    """`other` is no longer than `one`."""
    one = one[: len(other)]
    return len(one) if one == other else int(np.not_equal(one, other).argmax())
