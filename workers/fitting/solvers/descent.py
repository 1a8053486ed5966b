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
Backward = Callable[[Parameters, Tensor], None]  # adds the gradient of a minibatch's mean loss
Freeze = Callable[[Parameters], Form]

BATCH_SIZE = 64
FIXED_EPOCHS = 100
_WEIGHT_DECAY = 0.01
_STEPS_PER_CHECK = 12
_MIN_CHECKS, _MAX_CHECKS, _PATIENCE = 6, 40, 4


class Descent:
    """One seed's fit. Its random numbers are its own, and drawn on the CPU, so devices agree."""

    def __init__(self, problem: Problem, holdout: Holdout) -> None:
        self._problem, self._holdout, self._device = problem, holdout, problem.activations.device
        self._generator = torch.Generator().manual_seed(holdout.seed)

    def draw(self, *shape: int, fan_in: int | None = None) -> Tensor:
        """As `torch.nn.Linear` starts, the same for every model."""
        values = 2 * torch.rand(shape, generator=self._generator) - 1
        return self.zeros(*shape) + values.to(self._device) / (fan_in or shape[-1]) ** 0.5

    def dropout(self, share: float, *shape: int) -> Tensor:
        """Factors that zero a share of some values, and keep their expected sum."""
        kept = torch.rand(shape, generator=self._generator) >= share
        return kept.to(self._device) / (1 - share)

    def bias(self, fan_in: int) -> Tensor:
        return self.draw(self._problem.num_outputs, fan_in=fan_in)

    def zeros(self, *shape: int) -> Tensor:
        return torch.zeros(self._holdout.num_models, *shape, device=self._device)

    def by_autograd(self, forward: Forward) -> Backward:
        def backward(parameters: Parameters, batch: Tensor) -> None:
            for rows, outputs, extra in forward(parameters, batch):
                losses = self._problem.head.losses(outputs, self._problem.targets[rows])
                losses = losses if extra is None else losses + extra
                ((losses * self._holdout.trains_on[:, rows]).sum() / len(batch)).backward()

        return backward

    def fixed(
        self, start: Parameters, backward: Backward, freeze: Freeze, linear: bool = False
    ) -> Fit:
        parameters = _trainable(start)
        rate, decay = (0.1, 0.0) if linear else (0.001, _WEIGHT_DECAY)
        optimiser = torch.optim.AdamW(parameters.values(), lr=rate, weight_decay=decay, fused=True)
        self._run_epochs(FIXED_EPOCHS, parameters, backward, optimiser)
        return self._problem.uncalibrated(self._holdout, freeze(_of_model(parameters, -1)))

    def tuned(
        self,
        start: Parameters,
        forward: Forward,
        freeze: Freeze,
        rates: dict[str, float],
        smoothing: float = 0,
    ) -> Fit:
        """With `smoothing`, what is judged and kept is a moving average over the steps."""
        parameters = _trainable(start)
        groups = [{"params": [tensor], "lr": rates[name]} for name, tensor in parameters.items()]
        optimiser = torch.optim.AdamW(groups, weight_decay=_WEIGHT_DECAY, fused=True)
        averaged = _copy(start) if smoothing else parameters

        def follow(*_: object) -> None:
            for name, tensor in averaged.items():
                tensor.lerp_(parameters[name].detach(), 1 - smoothing)

        if smoothing:
            optimiser.register_step_post_hook(follow)
        stride = math.ceil(_STEPS_PER_CHECK / math.ceil(self._problem.num_train / BATCH_SIZE))
        best, kept, best_check = self._validate(parameters, forward), _copy(start), 0
        for check in range(1, _MAX_CHECKS + 1):
            self._run_epochs(stride, parameters, self.by_autograd(forward), optimiser)
            found = self._validate(averaged, forward)
            if found.loss < best.loss * 0.999:
                best, kept, best_check = found, _copy(averaged), check
            if check >= max(_MIN_CHECKS, best_check + _PATIENCE):
                break
        return best.apply(lambda m: freeze(_of_model(kept, m)), {"epochs": best_check * stride})

    def _run_epochs(
        self, count: int, parameters: Parameters, backward: Backward, optimiser: torch.optim.AdamW
    ) -> None:
        for _ in range(count):
            order = torch.randperm(self._problem.num_train, generator=self._generator)
            for batch in order.to(self._device).split(BATCH_SIZE):
                self._problem.check_stop()
                optimiser.zero_grad()
                backward(parameters, batch)
                optimiser.step()

    @torch.no_grad()
    def _validate(self, parameters: Parameters, forward: Forward) -> Calibration:
        problem, holdout = self._problem, self._holdout
        outputs = self.zeros(len(problem.activations), problem.num_outputs)
        for batch in holdout.validation_rows.split(4 * BATCH_SIZE):
            problem.check_stop()
            for rows, piece, _ in forward(parameters, batch):
                outputs[:, rows] = piece
        return calibrate(problem, holdout, holdout.validation(outputs))


def _trainable(start: Parameters) -> Parameters:
    return {name: tensor.contiguous().clone().requires_grad_() for name, tensor in start.items()}


def _copy(parameters: Parameters) -> Parameters:
    return {name: tensor.detach().clone() for name, tensor in parameters.items()}


def _of_model(parameters: Parameters, model: int) -> Parameters:
    return {name: tensor[model].detach().clone() for name, tensor in parameters.items()}
