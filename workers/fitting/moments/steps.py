"""The `fixed` covariance fit's steps from second moments: the token loop's outputs and gradients,
at a cost that does not depend on the texts' length."""

import torch
from torch import Tensor

from workers.fitting.moments.packing import Packing, packed_size
from workers.fitting.problem import Problem
from workers.fitting.solvers import descent


def moments_are_cheaper(problem: Problem, rank: int) -> bool:
    width, outputs = problem.activations.width, problem.num_outputs
    if 4 * problem.num_train * packed_size(width) > problem.memory_bytes / 2:
        return False
    # Multiplications for each text and step. Reading a moment is bound by memory, and an entry
    # costs about as much as 20 multiplications inside a matrix product.
    by_tokens = 4 * rank * width * sum(problem.train.lengths) / problem.num_train
    by_moments = outputs * packed_size(width) * (20 + 12 * rank / descent.BATCH_SIZE)
    return by_moments < by_tokens


class MomentSteps:
    def __init__(self, problem: Problem, scale: float) -> None:
        self._problem = problem
        self._packing = packing = Packing(problem.activations.width, problem.activations.device)
        self._moments = packing.moments(problem, range(problem.num_train), lambda x: x)
        # Q is packed without its factors, and as LᵀWR plus its transpose.
        packing.weigh(self._moments, scale**2 / 2)
        self._rows, self._targets = list(self._moments), problem.targets.tolist()

    def __call__(self, p: descent.Parameters, rows: Tensor) -> descent.Pieces:
        mixed = p["right"].mT @ p["weight"][0].mT  # (WR)ᵀ [K, D, r]
        left = p["left"].mT.expand_as(mixed)
        matrices = self._packing.blocks(torch.cat([left, mixed], 2), torch.cat([mixed, left], 2))
        if rows.is_cuda:
            outputs = self._moments[rows] @ matrices.T
        else:
            outputs, gradient = self._read_once(
                matrices.detach(), p["bias"][0].tolist(), rows.tolist()
            )
            matrices.backward(gradient)
        yield rows, (outputs + p["bias"])[None], None

    def _read_once(
        self, matrices: Tensor, bias: list[float], rows: list[int]
    ) -> tuple[Tensor, Tensor]:
        """A row's gradient needs only its own output, so it is added while the row is in cache."""
        gradient, outputs = torch.zeros_like(matrices), []
        each_form, each_gradient = matrices.unbind(), gradient.unbind()
        for row in rows:
            moment = self._rows[row]
            outputs.append([torch.dot(form, moment).item() for form in each_form])
            slopes = self._problem.head.slopes(
                [z + b for z, b in zip(outputs[-1], bias, strict=True)], self._targets[row]
            )
            for total, slope in zip(each_gradient, slopes, strict=True):
                # Slopes this small would only add denormal numbers, which are very slow.
                if abs(slope) > 1e-20:
                    total.add_(moment, alpha=slope / len(rows))
        return torch.tensor(outputs), gradient
