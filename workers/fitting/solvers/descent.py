"""Minibatch AdamW: 100 epochs for `fixed`, and stopped on held-out rows for `tuned`.

Parameters have a leading dimension for the holdout's M models, which share every minibatch.
"""

import math
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from probeserve.probes.forms.base import Form
from workers.fitting.calibration import Calibration, calibrate
from workers.fitting.problem import Fit, Holdout, Problem

Parameters = dict[str, Tensor]
# A minibatch in pieces that fit in memory: rows [B], outputs [M, B, K], extra loss [M, B].
Pieces = Iterator[tuple[Tensor, Tensor, Tensor | None]]
Forward = Callable[[Parameters, Tensor], Pieces]

BATCH_SIZE = 64
FIXED_EPOCHS = 100
_WEIGHT_DECAY = 0.01
_STEPS_PER_CHECK = 12
_MIN_CHECKS, _MAX_CHECKS, _PATIENCE = 6, 40, 4


class Initialiser:
    """One fit's own random numbers. They are drawn on the CPU, so devices agree."""

    def __init__(self, problem: Problem, holdout: Holdout) -> None:
        self.holdout, self._problem = holdout, problem
        self._generator = torch.Generator().manual_seed(holdout.seed)

    def __call__(self, *shape: int, fan_in: int | None = None) -> Tensor:
        """As `torch.nn.Linear` starts, the same for every model."""
        values = 2 * torch.rand(shape, generator=self._generator) - 1
        return self.repeat(values / (fan_in or shape[-1]) ** 0.5)

    def bias(self, fan_in: int) -> Tensor:
        return self(self._problem.num_outputs, fan_in=fan_in)

    def zeros(self, *shape: int) -> Tensor:
        return self.repeat(torch.zeros(shape))

    def repeat(self, values: Tensor) -> Tensor:
        return torch.stack([values.to(self._problem.activations.device)] * self.holdout.num_models)

    def minibatches(self) -> tuple[Tensor, ...]:
        order = torch.randperm(self._problem.num_train, generator=self._generator)
        return order.to(self._problem.activations.device).split(BATCH_SIZE)


def run_fixed(
    problem: Problem, draw: Initialiser, start: Parameters, forward: Forward, linear: bool = False
) -> Parameters:
    parameters = _trainable(start)
    rate, decay = (0.1, 0.0) if linear else (0.001, _WEIGHT_DECAY)
    optimiser = torch.optim.AdamW(parameters.values(), lr=rate, weight_decay=decay, fused=True)
    for _ in range(FIXED_EPOCHS):
        _epoch(problem, draw, parameters, forward, optimiser)
    return _kept(parameters)


def run_tuned(
    problem: Problem,
    draw: Initialiser,
    start: Parameters,
    forward: Forward,
    rates: dict[str, float],
    freeze: Callable[[Parameters], Form],
) -> Fit:
    parameters = _trainable(start)
    groups = [{"params": [tensor], "lr": rates[name]} for name, tensor in parameters.items()]
    optimiser = torch.optim.AdamW(groups, weight_decay=_WEIGHT_DECAY, fused=True)
    stride = math.ceil(_STEPS_PER_CHECK / math.ceil(problem.num_train / BATCH_SIZE))
    best, kept, best_check = _validate(problem, draw.holdout, parameters, forward), _kept(start), 0
    for check in range(1, _MAX_CHECKS + 1):
        for _ in range(stride):
            _epoch(problem, draw, parameters, forward, optimiser)
        found = _validate(problem, draw.holdout, parameters, forward)
        if found.loss < best.loss * 0.999:
            best, kept, best_check = found, _kept(parameters), check
        if check >= max(_MIN_CHECKS, best_check + _PATIENCE):
            break
    return best.apply(freeze(kept), {"epochs": best_check * stride})


def _epoch(
    problem: Problem,
    draw: Initialiser,
    parameters: Parameters,
    forward: Forward,
    optimiser: torch.optim.Optimizer,
) -> None:
    for batch in draw.minibatches():
        problem.checkpoint()
        optimiser.zero_grad()
        for rows, outputs, extra in forward(parameters, batch):
            losses = problem.head.losses(outputs, problem.targets[rows])
            losses = losses if extra is None else losses + extra
            ((losses * draw.holdout.trains_on[:, rows]).sum() / len(batch)).backward()
        optimiser.step()


@torch.no_grad()
def _validate(
    problem: Problem, holdout: Holdout, parameters: Parameters, forward: Forward
) -> Calibration:
    outputs = holdout.trains_on.new_zeros(*holdout.trains_on.shape, problem.num_outputs)
    for batch in holdout.validation_rows.split(4 * BATCH_SIZE):
        problem.checkpoint()
        for rows, piece, _ in forward(parameters, batch):
            outputs[:, rows] = piece
    return calibrate(problem, holdout, holdout.validation(outputs))


def _trainable(start: Parameters) -> Parameters:
    return {name: tensor.contiguous().clone().requires_grad_() for name, tensor in start.items()}


def _kept(parameters: Parameters) -> Parameters:
    return {name: tensor[-1].detach().clone() for name, tensor in parameters.items()}
