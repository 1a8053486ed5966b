"""A round: every step of a job's schedule, on one plan. Each control is a round of its own."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from planning.schedules import Step
from probeserve.errors import InvalidInput, ProbeserveError
from schemas.specs import BlendSpec
from workers.activations.extraction import Extraction
from workers.activations.layer import Activations
from workers.faults import device_lost, name_error
from workers.fitting.blending import MOST_MEMBERS, Member, best_layers, blend
from workers.training import saved_fits
from workers.training.parts import FitPart, Share
from workers.training.preparation import Prepared
from workers.training.trials import Fitted, Trial


class Done(NamedTuple):
    step: Step
    layers: list[int]
    trial: Trial


class Failed(NamedTuple):
    step: Step
    layers: list[int]
    error: ProbeserveError


class Round:
    """Fits may come back from helpers in any order, and the outcome does not depend on it."""

    def __init__(self, job: Prepared, number: int, extraction: Extraction, share: Share) -> None:
        self._job, self._number, self._extraction, self._share = job, number, extraction, share
        self._specs, self.trials = job.request.specs, job.trials(number)
        self._will_blend = any(isinstance(spec, BlendSpec) for spec in self._specs)
        self._places = {step: at for at, step in enumerate(job.steps)}
        self._members: list[tuple[Member, int]] = []  # each with its step's place
        self._open: dict[int, Activations] = {}  # one at most
        self.done: list[Done] = []
        self.failed: list[Failed] = []

    def run(self) -> None:
        singles = [step for step in self._job.steps if step.layer is not None]
        for part in self._shared([(step.spec_index, step.layer or 0) for step in singles]):
            self._layer(part.layer)  # a fault in reading it is the job's
            self._attempt(
                Step(part.spec_index, part.layer), [part.layer], partial(self._single, part)
            )
        for step in self._job.steps[len(singles) :]:
            self._attempt(
                step, list(self._extraction.layers), partial(self._blend, step.spec_index)
            )
        self._open.clear()
        self.done.sort(key=lambda done: self._places[done.step])
        self.failed.sort(key=lambda failed: self._places[failed.step])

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
        self._job.num_fitted += 1

    def _shared(self, specs_and_layers: list[tuple[int, int]]) -> Iterator[FitPart]:
        parts = [FitPart(self._number, *pair) for pair in specs_and_layers]
        self._job.check_stop()
        return (parts[at] for at in self._share("fit", [part._asdict() for part in parts]))

    def _fit(self, part: FitPart) -> Fitted:
        """From the cache, if a helper has left it there."""
        activations, key = self._layer(part.layer), part.key(self._job.job_id)
        if not (saved := self._job.cache.read(key)):
            return self.trials.fit(self._specs[part.spec_index], activations)
        fitted = saved_fits.unpack(saved, self.trials.problem(activations))
        self._job.cache.remove(key)
        return fitted

    def _single(self, part: FitPart) -> tuple[list[int], Trial]:
        (_, spec_index, layer), fitted = part, self._fit(part)
        trial, method = (
            self.trials.judge(fitted, [self._layer(layer)]),
            self._specs[spec_index].method,
        )
        if self._will_blend and trial.kept.form.explains:
            is_repeated = sum(other.method == method for other in self._specs) > 1
            name = f"{method}#{spec_index}" if is_repeated else method
            member = Member.of(name, layer, fitted.fits, fitted.problem.holdouts)
            self._members.append((member, self._places[Step(spec_index, layer)]))
            self._members.sort(key=lambda pair: (pair[0].loss, pair[1]))
            del self._members[MOST_MEMBERS:]
        return [layer], trial

    def _blend(self, spec_index: int) -> tuple[list[int], Trial]:
        members, own, seconds = [member for member, _ in self._members], {}, 0.0
        wanted = best_layers(members) or self._middle_layers()
        for part in self._shared([(spec_index, layer) for layer in wanted]):
            fits, problem, spent = self._fit(part)
            own[part.layer] = Member.of("network", part.layer, fits, problem.holdouts)
            seconds += spent
        started = time.perf_counter()
        fits, layers = blend(problem, members + [own[layer] for layer in wanted])
        fitted = Fitted(fits, problem, seconds + time.perf_counter() - started)
        streamed = [self._extraction.open_layer(layer, memory_bytes=0) for layer in layers]
        return layers, self.trials.judge(fitted, streamed)

    def _middle_layers(self) -> list[int]:
        """With no other fit to go by."""
        layers = sorted(self._extraction.layers)
        return sorted({layers[len(layers) * quarter // 4] for quarter in (1, 2, 3)})

    def _layer(self, layer: int) -> Activations:
        if layer not in self._open:
            self._open.clear()
            self._open[layer] = self._extraction.open_layer(layer, self._job.memory_bytes)
        return self._open[layer]
