"""A round: every step of a job's schedule, on one plan. Each control is a round of its own."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from probeserve.errors import InvalidInput, ProbeserveError
from schemas.specs import BlendSpec, Spec
from store.planning.schedules import Step
from workers.activations.extraction import Extraction
from workers.activations.layer import Activations
from workers.faults import device_lost, name_error
from workers.fitting.blending import MOST_MEMBERS, Member, best_layers, blend
from workers.fitting.methods import network
from workers.training.trials import Fitted, Trial, Trials


class Done(NamedTuple):
    step: Step
    layers: list[int]
    trial: Trial


class Failed(NamedTuple):
    step: Step
    layers: list[int]
    error: ProbeserveError


class Round:
    def __init__(
        self, specs: Sequence[Spec], trials: Trials, extraction: Extraction, memory_bytes: int
    ) -> None:
        self._specs, self._trials = specs, trials
        self._extraction, self._memory_bytes = extraction, memory_bytes
        self._will_blend = any(isinstance(spec, BlendSpec) for spec in specs)
        self._members: list[Member] = []
        self._open: dict[int, Activations] = {}  # one at most
        self.done: list[Done] = []
        self.failed: list[Failed] = []

    def run(self, steps: Sequence[Step], after_each: Callable[[], None]) -> None:
        """A fit that goes wrong by itself is recorded, and the round goes on."""
        for step in steps:
            if step.layer is None:
                attempt, layers = self._blend, list(self._extraction.layers)
            else:
                self._layer(step.layer)  # a fault in reading it is the job's
                attempt, layers = partial(self._single, step.spec_index, step.layer), [step.layer]
            try:
                self.done.append(Done(step, *attempt()))
            except (InvalidInput, ArithmeticError, MemoryError, RuntimeError) as unnamed:
                error = name_error(unnamed).at(f"specs[{step.spec_index}]")
                if device_lost.is_set():
                    raise error from None
                self.failed.append(Failed(step, layers, error.with_traceback(None)))
            after_each()
        self._open.clear()

    def _single(self, spec_index: int, layer: int) -> tuple[list[int], Trial]:
        spec, activations = self._specs[spec_index], self._layer(layer)
        fitted = self._trials.fit(spec, activations)
        trial = self._trials.judge(fitted, [activations])
        if self._will_blend and trial.kept.form.explains:
            is_repeated = sum(other.method == spec.method for other in self._specs) > 1
            name = f"{spec.method}#{spec_index}" if is_repeated else spec.method
            self._members.append(Member.of(name, layer, fitted.fits, fitted.problem.holdouts))
            self._members = sorted(self._members, key=lambda m: m.loss)[:MOST_MEMBERS]
        return [layer], trial

    def _blend(self) -> tuple[list[int], Trial]:
        started, members = time.perf_counter(), list(self._members)
        for layer in best_layers(members) or self._middle_layers():
            problem = self._trials.problem(self._layer(layer))
            members.append(Member.of("network", layer, network.fit(problem), problem.holdouts))
        fits, layers = blend(problem, members)
        fitted = Fitted(fits, problem, time.perf_counter() - started)
        streamed = [self._extraction.open_layer(layer, memory_bytes=0) for layer in layers]
        return layers, self._trials.judge(fitted, streamed)

    def _middle_layers(self) -> list[int]:
        """With no other fit to go by."""
        layers = sorted(self._extraction.layers)
        return sorted({layers[len(layers) * quarter // 4] for quarter in (1, 2, 3)})

    def _layer(self, layer: int) -> Activations:
        if layer not in self._open:
            self._open.clear()
            self._open[layer] = self._extraction.open_layer(layer, self._memory_bytes)
        return self._open[layer]
