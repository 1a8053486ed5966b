"""Projected tokens, pooled into a form's outputs as they come.

`Form.project` turns each token alone into a few numbers, beside the model. What depends on the
other tokens happens here. Many rows at once go through NumPy. In generation they come one at a
time, and for so few numbers plain floats are several times quicker.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import accumulate, pairwise
from operator import add, gt, mul

import numpy as np
from numpy.typing import NDArray

from probeserve.probes.heads.base import Side
from probeserve.probes.peaks import TokenRun

Array = NDArray[np.floating]
Row = tuple[float, ...]

_WIDEST_IN_FLOATS = 48


class Pool(ABC):
    """Of one text. Rows are [T, `width`], and outputs are [K], without the bias."""

    width: int
    keeps_peaks = False

    @abstractmethod
    def feed(self, rows: Array, first: int) -> None:
        """`first` rows came before these."""

    def step(self, row: Row, first: int) -> None:
        """As `feed`, for one row."""
        self.feed(np.array([row]), first)

    @abstractmethod
    def read(self) -> list[float]: ...

    def contributions(self, rows: Array) -> Array:
        """[T, K], given again all the rows that it was fed. A monitor's peaks are found in them."""
        raise TypeError("it keeps its own peaks, or is never a monitor's")

    def peak(self, side: Side) -> TokenRun:
        raise TypeError("its peaks are found in its contributions")


class MeanPool(Pool):
    def __init__(self, width: int) -> None:
        self.width = width
        self._total, self._count = [0.0] * width, 0

    def feed(self, rows: Array, first: int) -> None:
        self._total, self._count = (self._total + rows.sum(0)).tolist(), first + len(rows)

    def step(self, row: Row, first: int) -> None:
        self._total, self._count = list(map(add, self._total, row)), first + 1

    def read(self) -> list[float]:
        return [total / self._count for total in self._total]

    def contributions(self, rows: Array) -> Array:
        return rows / len(rows)


class LastPool(Pool):
    def __init__(self, width: int) -> None:
        self.width = width

    def feed(self, rows: Array, first: int) -> None:
        self._last: list[float] = rows[-1].tolist()

    def read(self) -> list[float]:
        return self._last

    def contributions(self, rows: Array) -> Array:
        return np.pad(rows[-1:], ((len(rows) - 1, 0), (0, 0)))


class QuadraticPool(MeanPool):
    """A row is Lx [r], Rx [r] and w·x [K]."""

    def __init__(self, weight: Array) -> None:
        num_outputs, self._rank, _ = weight.shape
        super().__init__(2 * self._rank + num_outputs)
        self._weight = weight

    def read(self) -> list[float]:
        left, right, linear = self._split(np.array(self._total) / self._count)
        return (self._weight @ right @ left + linear).tolist()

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
        self._tilts = list(
            zip(position.tolist(), reach.tolist(), past_the_reach.tolist(), strict=True)
        )
        heads = len(position)
        self.width = heads * (1 + num_outputs)
        self._log_total = [-math.inf] * heads  # of the weights
        self._means = [[0.0] * heads for _ in range(num_outputs)]

    def feed(self, rows: Array, first: int) -> None:
        scores, values = self._split(rows, first)
        log_total = np.logaddexp(self._log_total, np.logaddexp.reduce(scores))
        earlier = self._means * np.exp(self._log_total - log_total)
        self._means = (earlier + (np.exp(scores - log_total) * values).sum(1)).tolist()
        self._log_total = log_total.tolist()

    def step(self, row: Row, first: int) -> None:
        if self.width > _WIDEST_IN_FLOATS:
            return super().step(row, first)
        heads = len(self._tilts)
        for head, (slope, reach, past_the_reach) in enumerate(self._tilts):
            score = row[head] + (first * slope if first < reach else past_the_reach)
            before = self._log_total[head]
            log_total = max(before, score) + math.log1p(math.exp(-abs(before - score)))
            self._log_total[head], share = log_total, math.exp(score - log_total)
            for output, means in enumerate(self._means, 1):
                means[head] += share * (row[output * heads + head] - means[head])
        return None

    def read(self) -> list[float]:
        return [sum(means) for means in self._means]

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
        self._heads, self._signs, self._size = heads, signs, size
        self.width = heads * (1 + len(signs))
        self._tail: list[Sequence[float]] = [[0.0] * self.width] * (size - 1)
        self._strengths = [-math.inf] * len(signs)
        self._runs: dict[int, TokenRun] = {}  # each output's strongest

    def feed(self, rows: Array, first: int) -> None:
        joined = np.concatenate([np.reshape(self._tail, (-1, self.width)), rows])
        self._tail = joined[len(rows) :].tolist()
        ending_at_each = np.arange(len(rows))[:, None] + np.arange(self._size)
        runs = _by_head(joined, self._heads)[:, ending_at_each]  # [1 + K, T, size, H]
        weights = np.exp(runs[0] - np.logaddexp.reduce(runs[0], 1, keepdims=True))
        for output, sign in enumerate(self._signs):
            pushes = sign * (weights * runs[1 + output]).sum(2)  # [T, size]
            at = int(pushes.sum(1).argmax())
            if (strength := float(pushes[at].sum())) > self._strengths[output]:
                self._strengths[output], start = strength, first + at + 1 - self._size
                self._runs[output] = TokenRun(max(start, 0), pushes[at, max(-start, 0) :].copy())

    def step(self, row: Row, first: int) -> None:
        """Most runs are not the strongest yet, and change only the tail."""
        run = [*self._tail, row]
        if self.width > _WIDEST_IN_FLOATS or self._is_stronger(run):
            super().step(row, first)
        else:
            self._tail = run[1:]

    def read(self) -> list[float]:
        return list(map(mul, self._signs, self._strengths))

    def _is_stronger(self, run: list[Sequence[float]]) -> bool:
        columns, heads = list(zip(*run, strict=True)), self._heads
        outputs = [0.0] * len(self._signs)
        for head, scores in enumerate(columns[:heads]):
            top = max(scores)
            weights = [math.exp(score - top) for score in scores]
            for output, values in enumerate(columns[heads + head :: heads]):
                outputs[output] += sum(map(mul, weights, values)) / sum(weights)
        return any(map(gt, map(mul, self._signs, outputs), self._strengths))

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

    def step(self, row: Row, first: int) -> None:
        for member, own in self._members:
            member.step(row[own], first)

    def read(self) -> list[float]:
        return list(map(sum, zip(*(member.read() for member, _ in self._members), strict=True)))


def _by_head(rows: Array, heads: int) -> Array:
    """[1 + K, T, H]: the scores, and then each output's values."""
    return rows.reshape(len(rows), -1, heads).swapaxes(0, 1)
