"""A round: every step of a job's schedule, on one plan. Each control is a round of its own."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, Self

from planning.schedules import Step
from probeserve.errors import InvalidInput, ProbeserveError
from schemas.rows import RowInput
from schemas.texts import count_chars
from workers.activations.extraction import Extraction
from workers.activations.layer import Activations
from workers.evaluation.bootstrap import Measured
from workers.faults import device_lost, name_error
from workers.fitting.bag_of_words import Words
from workers.fitting.methods.registry import METHODS
from workers.training import saved_fits
from workers.training.preparation import Prepared
from workers.training.subtasks import FitTask, Share
from workers.training.trials import Fitted, Trial


class Done(NamedTuple):
    step: Step
    layers: list[int]
    trial: Trial


class Failed(NamedTuple):
    step: Step
    layers: list[int]
    error: ProbeserveError


class BaseRound(ABC):
    def __init__(self, job: Prepared) -> None:
        self._job = job
        self.done: list[Done] = []
        self.failed: list[Failed] = []

    @abstractmethod
    def run(self) -> Self: ...

    @abstractmethod
    def baselines(self) -> dict[str, Measured]: ...

    def _attempt(
        self, step: Step, layers: list[int], work: Callable[[], tuple[list[int], Trial]]
    ) -> None:
        """A fit that goes wrong by itself is recorded, and the round goes on."""
        try:
            self.done.append(Done(step, *work()))
        except (InvalidInput, ArithmeticError, MemoryError, RuntimeError) as unnamed:
            error = name_error(unnamed).at(f"specs[{step.spec_index}]")
            if device_lost.is_set():
                raise error from None
            self.failed.append(Failed(step, layers, error.with_traceback(None)))
        self._job.progress.num_fitted += 1


class Round(BaseRound):
    """Fits may come back from helpers in any order, and the outcome does not depend on it."""

    def __init__(
        self, job: Prepared, number: int, steps: list[Step], extraction: Extraction, share: Share
    ) -> None:
        super().__init__(job)
        self._number, self._extraction, self._share = number, extraction, share
        self._specs, self.trials = job.request.specs, job.trials(number)
        self._places = {step: at for at, step in enumerate(steps)}
        kinds = enumerate(METHODS[spec.method].ensemble for spec in self._specs)
        self._ensembles = {spec_index: kind() for spec_index, kind in kinds if kind}
        self._open: dict[int, Activations] = {}  # one at most

    def run(self) -> Self:
        singles = [(at, layer) for at, layer in self._places if layer is not None]
        for task in self._shared(singles):
            self._layer(task.layer)  # a fault in reading it is the job's
            step = Step(task.spec_index, task.layer)
            self._attempt(step, [task.layer], partial(self._single, task))
        for at in self._ensembles:
            self._attempt(Step(at, None), [*self._extraction.layers], partial(self._ensemble, at))
        self._open.clear()
        self._ensembles.clear()
        self.done.sort(key=lambda done: self._places[done.step])
        self.failed.sort(key=lambda failed: self._places[failed.step])
        return self

    def baselines(self) -> dict[str, Measured]:
        words = Words(self._job.texts, self._job.source.model.encoder.decode)
        return self.trials.baselines(list(map(_length, self._job.inputs)), words)

    def _shared(self, specs_and_layers: list[tuple[int, int]]) -> Iterator[FitTask]:
        tasks = [FitTask(self._number, *pair) for pair in specs_and_layers]
        self._job.progress.check_stop()
        return (tasks[at] for at in self._share("fit", [task._asdict() for task in tasks]))

    def _fit(self, task: FitTask) -> Fitted:
        """From the cache, if a helper has left it there."""
        activations, cache = self._layer(task.layer), self._job.source.cache
        if not (saved := cache.read(key := task.key(self._job.id, self._job.source))):
            return self.trials.fit(self._specs[task.spec_index], activations)
        fitted = saved_fits.unpack(saved, self.trials.problem(activations))
        cache.remove(key)
        return fitted

    def _single(self, task: FitTask) -> tuple[list[int], Trial]:
        _, spec_index, layer = task
        fitted, name = self._fit(task), str(self._specs[spec_index].method)
        trial = self.trials.judge(fitted, [self._layer(layer)])
        if sum(spec.method == name for spec in self._specs) > 1:
            name += f"#{spec_index}"
        place = self._places[Step(spec_index, layer)]
        for ensemble in self._ensembles.values():
            ensemble.offer(name, layer, fitted.fits, fitted.problem, rank=place)
        return [layer], trial

    def _ensemble(self, spec_index: int) -> tuple[list[int], Trial]:
        ensemble, own, seconds = self._ensembles[spec_index], {}, 0.0
        wanted = ensemble.own_layers(self._extraction.layers)
        for task in self._shared([(spec_index, layer) for layer in wanted]):
            fits, problem, spent = self._fit(task)
            own[task.layer] = ensemble.own_member(task.layer, fits, problem)
            seconds += spent
        started = time.perf_counter()
        fits, layers = ensemble.combine([own[layer] for layer in wanted], problem)
        fitted = Fitted(fits, problem, seconds + time.perf_counter() - started)
        streamed = [self._extraction.open_layer(layer, memory_bytes=0) for layer in layers]
        return layers, self.trials.judge(fitted, streamed)

    def _layer(self, layer: int) -> Activations:
        if layer not in self._open:
            self._open.clear()
            self._open[layer] = self._extraction.open_layer(layer, self._job.source.memory_bytes)
        return self._open[layer]


def _length(row: RowInput) -> int:
    return row.span.end - row.span.start if row.span else count_chars(row.content)
