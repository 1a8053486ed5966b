"""Windows that the model has read, as a tree of their ids in which each prefix stands once."""

from array import array
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from workers.activations.resuming import Stretch
from workers.scoring.shelf import Entry, Shelf

# Many texts share their first few tokens, and resuming there would cost more than it saves.
_LEAST_SHARED = 8


class _Node(NamedTuple):
    ids: "array[int]"
    stretch: Stretch


class _Step(NamedTuple):
    entry: Entry[_Node]
    num_matching: int


class PrefixTree:
    """Nothing is shared between scopes."""

    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf
        self._roots: dict[Any, Entry[_Node]] = {}

    def find(self, scope: Hashable, ids: "array[int]") -> tuple[int, list[Stretch]]:
        """How many of the ids have been read, and what the model made of them."""
        with self._shelf.lock:
            found = [(step.entry.value, step.num_matching) for step in self._walk(scope, ids)]
        stretches = [n.stretch if c == len(n.ids) else n.stretch.copy(0, c) for n, c in found]
        return sum(count for _, count in found), stretches

    def keep(self, scope: Hashable, ids: "array[int]", start: int, new: Stretch | None) -> None:
        """`new` holds the positions from `start`."""
        with self._shelf.lock:
            steps = self._walk(scope, ids)
            path, known = (
                [self._whole(step) for step in steps],
                sum(step.num_matching for step in steps),
            )
            if new and start <= known < len(ids):  # or its opening has been dropped meanwhile
                node = _Node(ids[known:], new.copy(known - start) if known > start else new)
                place = (
                    (path[-1].children, ids[known]) if path else (self._roots, _root(scope, ids))
                )
                self._shelf.add(Entry(*place, node, node.stretch.num_bytes))
            for entry in reversed(path):  # so that a node is dropped only after its children
                self._shelf.touch(entry)
            self._shelf.trim()

    def _walk(self, scope: Hashable, ids: "array[int]") -> list[_Step]:
        steps, at, entry = [], 0, self._roots.get(_root(scope, ids))
        while entry:
            own = entry.value.ids
            steps.append(_Step(entry, count := _num_shared(own, ids[at : at + len(own)])))
            at += count
            entry = entry.children.get(ids[at]) if count == len(own) and at < len(ids) else None
        return steps

    def _whole(self, step: _Step) -> Entry[_Node]:
        """Splits off what did not match. That part keeps its age, so sharing never prolongs it."""
        tail, (ids, stretch), count = step.entry, step.entry.value, step.num_matching
        if count == len(ids):
            return tail
        opening = _Node(ids[:count], stretch.copy(0, count))
        head = Entry(tail.index, tail.key, opening, opening.stretch.num_bytes, {ids[count]: tail})
        tail.index, tail.key = head.children, ids[count]
        tail.value = _Node(ids[count:], stretch.copy(count))
        self._shelf.resize(tail, tail.value.stretch.num_bytes)
        self._shelf.add(head)
        return head


def _root(scope: Hashable, ids: "array[int]") -> Hashable:
    return scope, ids[:_LEAST_SHARED].tobytes()


def _num_shared(one: "array[int]", other: "array[int]") -> int:
    """`other` is no longer than `one`."""
    one = one[: len(other)]
    return len(one) if one == other else int(np.not_equal(one, other).argmax())
