"""The `fixed` covariance fit's steps from second moments: the token loop's outputs and gradients,
at a cost that does not depend on the texts' length."""

from collections.abc import Sequence

import torch
from torch import Tensor

from workers.fitting.moments.packing import Packing, packed_size
from workers.fitting.problem import Problem
from workers.fitting.solvers.descent import BATCH_SIZE, Parameters


def moments_are_cheaper(problem: Problem, rank: int) -> bool:
    width, outputs = problem.activations.width, problem.num_outputs
    if 4 * problem.num_train * packed_size(width) > problem.memory_bytes / 2:
        return False
    # Multiplications for each text and step. Reading a moment is bound by memory, and an entry
    # costs about as much as 20 multiplications inside a matrix product.
    by_tokens = 4 * rank * width * sum(problem.train.lengths) / problem.num_train
    by_moments = outputs * packed_size(width) * (20 + 12 * rank / BATCH_SIZE)
    return by_moments < by_tokens


class MomentSteps:
    def __init__(self, problem: Problem, scale: float) -> None:
        self._problem = problem
        self._packing = packing = Packing(problem.activations.width, problem.activations.device)
        self._moments = packing.moments(problem, range(problem.num_train), lambda x: x)
        # Q is packed without its factors, and as LᵀWR plus its transpose.
        packing.weigh(self._moments, scale**2 / 2)
        self._rows, self._targets = list(self._moments), problem.targets.tolist()

    def backward(self, p: Parameters, rows: Tensor) -> None:
        """Adds the gradient of the rows' mean loss to the parameters."""
        mixed = p["right"].mT @ p["weight"][0].mT  # (WR)ᵀ [K, D, r]
        left, bias = p["left"].mT.expand_as(mixed), p["bias"][0]
        matrices = self._packing.blocks(torch.cat([left, mixed], 2), torch.cat([mixed, left], 2))
        differentiate = self._row_by_row if rows.is_cpu else self._at_once
        torch.autograd.backward([matrices, bias], differentiate(matrices, bias, rows))

    def _at_once(self, matrices: Tensor, bias: Tensor, rows: Tensor) -> Sequence[Tensor]:
        outputs = self._moments[rows] @ matrices.T + bias
        losses = self._problem.head.losses(outputs[None], self._problem.targets[rows])
        return torch.autograd.grad(losses.mean(), [matrices, bias])

    def _row_by_row(self, matrices: Tensor, bias: Tensor, rows: Tensor) -> Sequence[Tensor]:
        """A row's gradient needs only its own output, so it is added while the row is in cache."""
        gradient, slopes = torch.zeros_like(matrices), []
        by_output = list(zip(matrices.detach(), bias.tolist(), strict=True))
        totals = gradient.unbind()
        for row in rows.tolist():
            moment = self._rows[row]
            outputs = [torch.dot(matrix, moment).item() + b for matrix, b in by_output]
            slopes.append(self._problem.head.slopes(outputs, self._targets[row]))
            for total, slope in zip(totals, slopes[-1], strict=True):
                # Slopes this small would only add denormal numbers, which are very slow.
                if abs(slope) > 1e-20:
                    total.add_(moment, alpha=slope / len(rows))
        return gradient, torch.tensor(slopes).mean(0)
