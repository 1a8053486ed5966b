"""Symmetric matrices packed into about half their size, so that ⟨Q, S⟩ is one dot product."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from workers.fitting.problem import Problem


def _blocks(width: int) -> tuple[int, int, int]:
    """How many blocks span the width, their size, and how many of each row are kept."""
    count = min(width // 64, 15) | 1
    return count, -(-width // count), count // 2 + 1


def packed_size(width: int) -> int:
    count, size, kept = _blocks(width)
    return count * size * kept * size


class Packing:
    """Of an odd number of blocks, each row keeps the diagonal one and the next half, wrapping.

    That holds every pair of blocks once, and comes out of one batched product with no gathering,
    as a triangle would not. Blocks off the diagonal are scaled by √2, which keeps inner products.
    """

    def __init__(self, width: int, device: torch.device) -> None:
        self.width = width
        self._count, self._size, kept = _blocks(width)
        self._span = kept * self._size
        self._factor = torch.full((self._span,), 2**0.5, device=device)
        self._factor[: self._size] = 1

    def blocks(self, a: Tensor, b: Tensor) -> Tensor:
        """The kept blocks of abᵀ, which must be symmetric: [K, width, n] each, to [K, P]."""
        if spare := self._count * self._size - self.width:
            a, b = pad(a, (0, 0, 0, spare)), pad(b, (0, 0, 0, spare))
        pairs = zip(a, b, strict=True)
        strips = [_Strips.apply(one, other, self._size, self._span) for one, other in pairs]
        return (torch.stack(strips) if len(strips) > 1 else strips[0]).view(len(a), -1)

    def weigh(self, blocks: Tensor, scale: float = 1) -> Tensor:
        """Applies the √2, in place."""
        blocks.view(-1, self._span).mul_(self._factor * scale)
        return blocks

    def unpack(self, packed: Tensor) -> Tensor:
        size, whole = self._size, self._count * self._size
        strips = packed.unflatten(-1, (self._count, size, self._span)) / self._factor
        strips[..., :size] /= 2  # the diagonal blocks come back twice
        rows = [
            pad(s, (0, whole - self._span)).roll(at * size, -1)
            for at, s in enumerate(strips.unbind(-3))
        ]
        half = torch.cat(rows, dim=-2)[..., : self.width, : self.width]
        return half + half.mT

    def moments(
        self, problem: Problem, rows: Sequence[int], transform: Callable[[Tensor], Tensor]
    ) -> Tensor:
        """[len(rows), P]: the second moment of each text's transformed tokens."""
        packed = problem.activations.mean.new_empty(len(rows), packed_size(self.width))
        for at, row in enumerate(rows):
            problem.check_stop()
            x = transform(problem.activations.tokens(row)).T.contiguous()[None]
            packed[at] = self.weigh(self.blocks(x, x), 1 / x.shape[2])[0]
        return packed


def _windows(b: Tensor, size: int, span: int) -> Tensor:
    """[blocks, span, n]: overlapping views of the rows of `b`, wrapping round."""
    return torch.cat([b, b[: span - size]]).unfold(0, span, size).mT


class _Strips(torch.autograd.Function):
    """Autograd's own gradient of `unfold` would cost more than the products."""

    @staticmethod
    def forward(ctx: Any, a: Tensor, b: Tensor, size: int, span: int) -> Tensor:
        ctx.rows, ctx.windows = a.detach().unflatten(0, (-1, size)), _windows(b, size, span)
        return torch.bmm(ctx.rows, ctx.windows.mT)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, Tensor, None, None]:
        (upstream,), (count, size, _) = grads, ctx.rows.shape
        by_offset = torch.bmm(upstream.mT, ctx.rows).split(size, dim=1)
        of_b = by_offset[0].contiguous()
        for offset, part in enumerate(by_offset[1:], 1):
            of_b[offset:] += part[: count - offset]
            of_b[:offset] += part[count - offset :]
        return torch.bmm(upstream, ctx.windows).flatten(0, 1), of_b.flatten(0, 1), None, None
