"""Projected tokens, pooled into a form's outputs as they come.

`Form.project` turns each token alone into a few numbers, beside the model. What depends on the
other tokens happens here, in NumPy, whose operations on so few numbers cost far less than torch's.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from probeserve.probes.heads.base import Side
from probeserve.probes.peaks import TokenRun

Array = NDArray[np.floating]


class Pool(ABC):
    """Of one text. Rows are [T, `width`], and outputs are [K], without the bias."""

    width: int
    keeps_peaks = False

    @abstractmethod
    def feed(self, rows: Array, first: int) -> None:
        """`first` rows came before these."""

    @abstractmethod
    def read(self) -> Array: ...

    def contributions(self, rows: Array) -> Array:
        """[T, K], given again all the rows that it was fed. A monitor's peaks are found in them."""
        raise TypeError("it keeps its own peaks, or is never a monitor's")

    def peak(self, side: Side) -> TokenRun:
        raise TypeError("its peaks are found in its contributions")


class MeanPool(Pool):
    def __init__(self, width: int) -> None:
        self.width = width
        self._total: Array = np.zeros(width)
        self._count = 0

    def feed(self, rows: Array, first: int) -> None:
        self._total, self._count = self._total + rows.sum(0), first + len(rows)

    def read(self) -> Array:
        return self._total / self._count

    def contributions(self, rows: Array) -> Array:
        return rows / len(rows)


class LastPool(Pool):
    def __init__(self, width: int) -> None:
        self.width = width

    def feed(self, rows: Array, first: int) -> None:
        self._last = rows[-1].copy()

    def read(self) -> Array:
        return self._last

    def contributions(self, rows: Array) -> Array:
        return np.pad(rows[-1:], ((len(rows) - 1, 0), (0, 0)))


class QuadraticPool(MeanPool):
    """A row is Lx [r], Rx [r] and w·x [K]."""

    def __init__(self, weight: Array) -> None:
        num_outputs, self._rank, _ = weight.shape
        super().__init__(2 * self._rank + num_outputs)
        self._weight = weight

    def read(self) -> Array:
        left, right, linear = self._split(super().read())
        return self._weight @ right @ left + linear

    def contributions(self, rows: Array) -> Array:
        left, right, linear = self._split(rows)
        pairs = left @ (self._weight @ right.mean(0)).T + right @ (left.mean(0) @ self._weight).T
        return (pairs / 2 + linear) / len(rows)

    def _split(self, rows: Array) -> tuple[Array, Array, Array]:
        rank = self._rank
        return rows[..., :rank], rows[..., rank : 2 * rank], rows[..., 2 * rank :]


class AttentionPool(Pool):
    """A row is scores [H] and values [K, H]."""

    def __init__(self, position: Array, reach: Array, past_the_reach: Array, num_outputs: int):
        self._position, self._reach, self._past_the_reach = position, reach, past_the_reach
        heads = len(position)
        self.width = heads * (1 + num_outputs)
        self._log_total: Array = np.full(heads, -np.inf)  # of the weights
        self._mean: Array = np.zeros((num_outputs, heads))

    def feed(self, rows: Array, first: int) -> None:
        scores, values = self._split(rows, first)
        before = self._log_total
        self._log_total = np.logaddexp(before, np.logaddexp.reduce(scores))
        self._mean = self._mean * np.exp(before - self._log_total)
        self._mean += (np.exp(scores - self._log_total) * values).sum(1)

    def read(self) -> Array:
        return self._mean.sum(1)

    def contributions(self, rows: Array) -> Array:
        scores, values = self._split(rows, 0)
        return (np.exp(scores - self._log_total) * values).sum(2).T

    def _split(self, rows: Array, first: int) -> tuple[Array, Array]:
        """Scores [T, H] with the position's part, and values [K, T, H]."""
        by_head = _by_head(rows, len(self._position))
        t = np.arange(first, first + len(rows))[:, None]
        by_position = np.where(t < self._reach, t * self._position, self._past_the_reach)
        return by_head[0] + by_position, by_head[1:]


class RollingPool(Pool):
    """A row is scores [H] and values [K, H]. Rows of zeros pad the first runs."""

    keeps_peaks = True

    def __init__(self, heads: int, signs: Sequence[float], size: int) -> None:
        self._heads, self._signs, self._steps = heads, np.array(signs)[:, None], np.arange(size)
        self.width = heads * (1 + len(signs))
        self._tail: Array = np.zeros((size - 1, self.width))
        self._strength: Array = np.full(len(signs), -np.inf)
        self._runs: dict[int, TokenRun] = {}  # each output's strongest

    def feed(self, rows: Array, first: int) -> None:
        size, joined = len(self._steps), np.concatenate([self._tail, rows])
        self._tail = joined[len(rows) :]
        ending_at_each = np.arange(len(rows))[:, None] + self._steps
        runs = _by_head(joined, self._heads)[:, ending_at_each]  # [1 + K, T, size, H]
        weights = np.exp(runs[0] - np.logaddexp.reduce(runs[0], 1, keepdims=True))
        shares = (weights * runs[1:]).sum(3)  # [K, T, size]
        strengths = self._signs * shares.sum(2)
        for output, at in enumerate(strengths.argmax(1).tolist()):
            if strengths[output, at] > self._strength[output]:
                self._strength[output], start = strengths[output, at], first + at + 1 - size
                pushes = self._signs[output] * shares[output, at, max(-start, 0) :]
                self._runs[output] = TokenRun(max(start, 0), pushes)

    def read(self) -> Array:
        return self._signs[:, 0] * self._strength

    def peak(self, side: Side) -> TokenRun:
        return self._runs[side.output]


class SumPool(Pool):
    """A row is its members' rows, one after another."""

    def __init__(self, members: Sequence[Pool]) -> None:
        edges = list(accumulate((member.width for member in members), initial=0))
        columns = (slice(*pair) for pair in pairwise(edges))
        self._members, self.width = list(zip(members, columns, strict=True)), edges[-1]

    def feed(self, rows: Array, first: int) -> None:
        for member, own in self._members:
            member.feed(rows[:, own], first)

    def read(self) -> Array:
        return np.add.reduce([member.read() for member, _ in self._members])


def _by_head(rows: Array, heads: int) -> Array:
    """[1 + K, T, H]: the scores, and then each output's values."""
    return rows.reshape(len(rows), -1, heads).swapaxes(0, 1)
