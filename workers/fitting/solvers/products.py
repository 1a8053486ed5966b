"""A few models' weights times many rows of features: most of the time of a convex fit."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

_SMALL = 1 << 17  # entries; below this, the call to oneDNN costs more than it saves


class SparseRows:
    """Features [N, F] that are nearly all zero, from the row, column and value of the rest."""

    def __init__(self, rows: Tensor, columns: Tensor, values: Tensor, shape: tuple[int, int]):
        self.shape, self.device = shape, values.device
        self.by_row = _bags(rows, columns, values, shape[0])
        self.by_column = _bags(columns, rows, values, shape[1])
        self.square_sums = self.by_column(values.new_ones(shape[0], 1), power=2)[:, 0]


Features = Tensor | SparseRows


def _bags(owners: Tensor, others: Tensor, values: Tensor, count: int) -> Callable[..., Tensor]:
    """Gives the product with a dense [others, M], as [owners, M]."""
    order, sizes = owners.argsort(stable=True), owners.bincount(minlength=count)
    others, values, starts = others[order], values[order], sizes.cumsum(0) - sizes

    def times(dense: Tensor, power: int = 1) -> Tensor:
        weights = values if power == 1 else values**power
        dense = dense.contiguous()
        return embedding_bag(others, dense, starts, mode="sum", per_sample_weights=weights)

    return times


def mean_squares(features: Features) -> Tensor:
    """[F]."""
    if isinstance(features, SparseRows):
        return features.square_sums / features.shape[0]
    return torch.linalg.vector_norm(features, dim=0).square() / len(features)


def weigh_rows(weight: Tensor, features: Features) -> Tensor:
    """[M, F] and [N, F] to [M, N]. Only `weight` may need a gradient."""
    if isinstance(features, SparseRows):
        return _ByBags.apply(weight, features)
    suits = features.is_cpu and features.dtype == torch.float32 and features.numel() >= _SMALL
    if suits and torch.backends.mkldnn.is_available():
        return _ByOneDnn.apply(weight, features.contiguous())
    return weight @ features.T


def _times_transpose(thin: Tensor, large: Tensor) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(thin.contiguous(), large, None, "none", [], "")


class _ByOneDnn(torch.autograd.Function):
    """On AMD processors, torch's default library takes three times as long over these shapes."""

    @staticmethod
    def forward(ctx: Any, weight: Tensor, features: Tensor) -> Tensor:
        ctx.features = features
        return _times_transpose(weight, features)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, None]:
        return _times_transpose(grads[0], ctx.features.T), None


class _ByBags(torch.autograd.Function):
    """Torch's own gradient would sort the entries again in every step."""

    @staticmethod
    def forward(ctx: Any, weight: Tensor, features: SparseRows) -> Tensor:
        ctx.features = features
        return features.by_row(weight.T).T

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, None]:
        return ctx.features.by_column(grads[0].T).T, None
