"""The activations of a job's tokens, with its layers side by side, in pieces of bounded size."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from probeserve.probes.forms.tokens import standardised
from probeserve.probes.sampling import spread
from workers.activations.layer import Activations

PIECE_TOKENS = 256
_SAMPLED_PIECES, _SAMPLED_TOKENS = 256, 32
_LEAST_SPREAD = 1e-3  # of a channel, as a share of its layer's


class Piece(NamedTuple):
    row: int
    start: int
    stop: int

    @property
    def size(self) -> int:
        return self.stop - self.start

    def of(self, by_token: Tensor) -> Tensor:
        return by_token[self.start : self.stop]


class TokenActivations:
    """Keeps as many pieces as `max_bytes` allows, and reads the others from disk each time."""

    def __init__(self, layers: Sequence[Activations], train: Sequence[int], max_bytes: int) -> None:
        self._layers, self.device = layers, layers[0].device
        pieces = [piece for row in train for piece in self.pieces(row)]
        chosen = (pieces[at] for at in spread(len(pieces), _SAMPLED_PIECES))
        sample = torch.cat([self.read(one)[spread(one.size, _SAMPLED_TOKENS)] for one in chosen])
        spreads = sample.std(0, correction=0).view(len(layers), -1)
        least = _LEAST_SPREAD * spreads.mean(1, keepdim=True) + torch.finfo(sample.dtype).eps
        self.center, self.gain = sample.mean(0), 1 / spreads.maximum(least).flatten()

        # One block, since thousands of small tensors would leave the heap full of gaps.
        count = min(sum(piece.size for piece in pieces), max_bytes // (2 * len(self.gain)))
        self._free = self.gain.new_empty(count, len(self.gain), dtype=torch.float16)
        self._kept: dict[Piece, Tensor] = {}

    def pieces(self, row: int) -> Iterator[Piece]:
        length = self._layers[0].lengths[row]
        for start in range(0, length, PIECE_TOKENS):
            yield Piece(row, start, min(start + PIECE_TOKENS, length))

    def read(self, piece: Piece) -> Tensor:
        parts = [piece.of(layer.read(piece.row)) for layer in self._layers]
        return torch.cat(parts, 1).to(self.device).float()

    def release(self) -> None:
        self._kept, self._free = {}, self._free.new_empty(0)

    def standard(self, piece: Piece) -> Tensor:
        """In fp16 whether it is kept or not, so that the memory changes no probe."""
        if piece in self._kept:
            return self._kept[piece]
        tokens = standardised(self.read(piece), self.center, self.gain).half()
        if piece.size <= len(self._free):
            self._kept[piece] = self._free[: piece.size].copy_(tokens)
            self._free = self._free[piece.size :]
        return tokens
