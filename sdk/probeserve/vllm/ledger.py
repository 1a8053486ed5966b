"""Whose rows are whose, in an engine that batches, chunks, caches and preempts.

A cached prefix is not computed again, so its rows must be kept. They are kept in a table with a row
for each slot of the KV cache, and written and read in the order that the model does those slots.
So the table never grows, and holds a prefix for exactly as long as the cache does.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from probeserve.vllm.probes import ROW_TYPE

Rows = NDArray[np.float32]


class Span(NamedTuple):
    """One sequence's part in one step."""

    sequence: str
    start: int
    size: int
    first: int  # the first position that it lacked when the step was planned, or `start`
    slots: list[int]  # of the positions from `first` to its end; empty with no table


@dataclass
class _Account:
    num_rows: int = 0
    unsent: list[bytes] = field(default_factory=list)


class Ledger:
    def __init__(self, width: int, num_blocks: int, block_size: int) -> None:
        """With no prefix cache, there are no blocks."""
        self._table = np.full((num_blocks * block_size, width), np.nan, ROW_TYPE)
        self._block_size = block_size
        self._accounts: dict[str, _Account] = {}
        self._spoiled: set[int] = set()

    def __len__(self) -> int:
        return len(self._accounts)

    def plan(self, sequence: str, start: int, count: int, block_at: Callable[[int], int]) -> Span:
        """When a step is scheduled. By its end, the sequence may have lost its blocks."""
        account = self._accounts.setdefault(sequence, _Account())
        first, size = min(account.num_rows, start), self._block_size
        positions = range(first, start + count) if len(self._table) else ()
        slots = [block_at(at // size) * size + at % size for at in positions]
        return Span(sequence, start, count, first, slots)

    def record(self, spans: Sequence[Span], rows: Rows, lengths: Sequence[int]) -> None:
        """After each step, in order. `lengths` count each sequence's tokens that are certain."""
        if len(self._table):
            # First, since a prefix can be hit in the step that computes it.
            self._table[[slot for span in spans for slot in span.slots[-span.size :]]] = rows
        at = 0
        for span, length in zip(spans, lengths, strict=True):
            if account := self._accounts.get(span.sequence):
                self._credit(account, span, rows[at : at + span.size], length)
            at += span.size

    def take(self, sequence: str) -> bytes:
        """The rows that it has gained since the last call."""
        account = self._accounts.get(sequence, _Account())
        unsent, account.unsent = account.unsent, []
        return b"".join(unsent)

    def close(self, sequence: str) -> None:
        self._accounts.pop(sequence, None)

    def lose_track(self) -> None:
        """After a step that was not recorded, any slot may hold another token's row."""
        self._table.fill(np.nan)

    def take_spoiled_blocks(self) -> set[int]:
        """Cached blocks with rows that are not finite. While cached, they fail every hit."""
        spoiled, self._spoiled = self._spoiled, set()
        return spoiled

    def _credit(self, account: _Account, span: Span, rows: Rows, length: int) -> None:
        """Rows that it has are not sent again, as after a preemption."""
        if account.num_rows < span.start:
            if not span.slots:
                return  # the reply finds the gap
            cached = np.array(span.slots[account.num_rows - span.first : -span.size])
            prefix = self._table[cached]
            self._spoiled.update((cached[~np.isfinite(prefix).all(1)] // self._block_size).tolist())
            account.unsent.append(prefix.tobytes())
            account.num_rows = span.start
        end = min(span.start + span.size, length)
        if account.num_rows < end:
            account.unsent.append(rows[account.num_rows - span.start : end - span.start].tobytes())
            account.num_rows = end
