"""Second moments, packed as their upper triangles, so that ⟨Q, S⟩ is one dot product."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from workers.probes.fitting.problem import Problem


def packed_size(width: int) -> int:
    return width * (width + 1) // 2


class Packing:
    """Off-diagonal entries are scaled by √2, which keeps inner products."""

    def __init__(self, width: int, device: torch.device) -> None:
        self.width = width
        self.rows, self.columns = torch.triu_indices(width, width, device=device)
        self._upper = self.rows * width + self.columns
        self._factor = torch.where(self.rows == self.columns, 1, 2**0.5)
        place = torch.zeros(width, width, dtype=torch.long, device=device)
        place[self.rows, self.columns] = torch.arange(len(self.rows), device=device)
        self._place = torch.maximum(place, place.T).flatten()

    def pack(self, symmetric: Tensor) -> Tensor:
        flat = symmetric.flatten(-2)
        return flat.gather(-1, self._upper.expand(*flat.shape[:-1], -1)) * self._factor

    def unpack(self, packed: Tensor) -> Tensor:
        flat = (packed / self._factor).gather(-1, self._place.expand(*packed.shape[:-1], -1))
        return flat.unflatten(-1, (self.width, self.width))

    def moments(
        self, problem: Problem, rows: Sequence[int], transform: Callable[[Tensor], Tensor]
    ) -> Tensor:
        """[len(rows), P]: the second moment of each text's transformed tokens."""
        packed = problem.texts.mean.new_empty(len(rows), len(self.rows))
        for at, row in enumerate(rows):
            problem.checkpoint()
            x = transform(problem.texts.tokens(row))
            torch.div(self.pack(x.T @ x), len(x), out=packed[at])
        return packed


class MomentProducts(torch.autograd.Function):
    """⟨Q_k, S_b⟩ as [B, K], for Q [K, D, D] and the given rows of the packed moments."""

    @staticmethod
    def forward(ctx: Any, forms: Tensor, packing: Packing, moments: Tensor, rows: Tensor) -> Tensor:
        packed = packing.pack(forms + forms.mT) / 2
        ctx.packing = packing
        if moments.is_cuda:
            ctx.chosen = moments[rows]
            return ctx.chosen @ packed.T
        # On a CPU, gathering the rows would cost more than the products.
        ctx.chosen = [moments[row] for row in rows.tolist()]
        return torch.stack([torch.stack([q @ moment for q in packed]) for moment in ctx.chosen])

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, None, None, None]:
        (upstream,) = grads
        if upstream.is_cuda:
            return ctx.packing.unpack(upstream.T @ ctx.chosen), None, None, None
        total = upstream.new_zeros(upstream.shape[1], len(ctx.chosen[0]))
        for moment, weights in zip(ctx.chosen, upstream.tolist(), strict=True):
            for row, weight in zip(total, weights, strict=True):
                row.add_(moment, alpha=weight)
        return ctx.packing.unpack(total), None, None, None
