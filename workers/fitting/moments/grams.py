"""The moment kernel ‖YᵀX‖²/(MN) = ⟨S_X, S_Y⟩ between texts and landmark texts, in two ways.

Both take one gain for each axis, and can fold weights on the landmarks into Σ α_i S_i.
"""

from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor

from workers.fitting.moments.packing import Packing, packed_size
from workers.fitting.problem import Problem

Project = Callable[[Tensor], Tensor]  # [T, D] to [T, width]

ROWS_AT_ONCE = 128
_PRODUCTS_AT_ONCE = 1 << 23


class PairwiseGram:
    """Token against token: the cheaper way for texts much shorter than they are wide."""

    def __init__(
        self, problem: Problem, landmarks: list[int], project: Project, gains: Sequence[Tensor]
    ) -> None:
        self._problem, self._project = problem, project
        self._tokens, self._owners = self._gather(landmarks)
        shape = len(problem.activations), len(landmarks)
        self.kernels = [self._tokens.new_zeros(shape) for _ in gains]
        self.typical = self._tokens.new_zeros(len(gains[0]), len(gains[0]))
        for rows in self._chunks(_PRODUCTS_AT_ONCE // len(self._tokens)):
            problem.check_stop()
            tokens, owners = self._gather(rows)
            owners += rows[0]
            train = tokens[owners < problem.num_train]
            self.typical += train.T @ train / problem.num_train
            for kernel, gain in zip(self.kernels, gains, strict=True):
                for part, whose in zip(tokens.split(1024), owners.split(1024), strict=True):
                    products = (self._tokens @ (part * gain.square()).T).square_()
                    summed = part.new_zeros(len(landmarks), len(part))
                    kernel.index_add_(0, whose, summed.index_add_(0, self._owners, products).T)

    def combine(self, alpha: Tensor) -> Tensor:
        """[K, landmarks] to [K, width, width]."""
        return torch.stack([self._tokens.T @ (self._tokens * a[self._owners, None]) for a in alpha])

    def _gather(self, rows: Sequence[int]) -> tuple[Tensor, Tensor]:
        """Tokens end to end, scaled so that a text's S is xᵀx; and whose each one is."""
        activations = self._problem.activations
        counts = [activations.lengths[row] for row in rows]
        lengths = torch.tensor(counts, device=activations.device)
        owners = torch.repeat_interleave(lengths)
        tokens = self._project(torch.cat([activations.tokens(row) for row in rows]))
        return tokens * lengths[owners, None].rsqrt(), owners

    def _chunks(self, max_tokens: int) -> Iterator[range]:
        lengths, start, size = self._problem.activations.lengths, 0, 0
        for row, length in enumerate(lengths, 1):
            size += length
            if size >= max_tokens or row == len(lengths):
                yield range(start, row)
                start, size = row, 0


class MomentGram:
    """Through each text's S, so that a pair costs the same however long the texts are.

    The kernels are of S less the landmarks' mean: texts' moments are much alike, and fp32 would
    lose their differences. Centring, which follows, makes that shift vanish.
    """

    def __init__(
        self, problem: Problem, landmarks: list[int], project: Project, gains: Sequence[Tensor]
    ) -> None:
        self._packing = packing = Packing(len(gains[0]), problem.activations.device)
        self._moments = packing.moments(problem, landmarks, project)
        shared = self._moments.mean(0)
        self._moments -= shared
        total = shared * problem.num_train
        weights = [packing.blocks(*[gain.square()[None, :, None]] * 2)[0] for gain in gains]
        self.kernels = [shared.new_empty(len(problem.activations), len(landmarks)) for _ in gains]

        for at in range(0, len(landmarks), ROWS_AT_ONCE):  # one triangle; the other is its mirror
            end = min(at + ROWS_AT_ONCE, len(landmarks))
            for kernel, weight in zip(self.kernels, weights, strict=True):
                problem.check_stop()
                block = (self._moments[at:end] * weight) @ self._moments[:end].T
                kernel[landmarks[at:end], :end] = block
                kernel[landmarks[:end], at:end] = block.T
        others = sorted(set(range(len(problem.activations))) - set(landmarks))
        for at in range(0, len(others), ROWS_AT_ONCE):
            rows = others[at : at + ROWS_AT_ONCE]
            moments = packing.moments(problem, rows, project).sub_(shared)
            total += moments[: sum(row < problem.num_train for row in rows)].sum(0)
            for kernel, weight in zip(self.kernels, weights, strict=True):
                kernel[rows] = (moments * weight) @ self._moments.T
        self.typical = packing.unpack(total / problem.num_train)

    def combine(self, alpha: Tensor) -> Tensor:
        """[K, landmarks], each row summing to zero, to [K, width, width]."""
        return self._packing.unpack(alpha @ self._moments)


def cheaper_gram(
    lengths: Sequence[int], landmarks: list[int], width: int
) -> type[PairwiseGram] | type[MomentGram]:
    """By the multiplications that each needs."""
    pairwise = sum(lengths) * sum(lengths[row] for row in landmarks) * width
    by_moments = sum(lengths) * width**2 + len(lengths) * len(landmarks) * packed_size(width)
    return PairwiseGram if pairwise < by_moments else MomentGram
