"""A round of a tagging job. Its few fits share one copy of the tokens, so one worker does them."""

from functools import partial
from typing import Self

from planning.schedules import Step
from planning.sizes import job_footprints
from probeserve.errors import InvalidInput
from workers.activations.extraction import Extraction
from workers.evaluation.bootstrap import Measured
from workers.fitting.tags.descent import TagProblem
from workers.fitting.tags.tokens import TokenActivations
from workers.training.preparation import Prepared
from workers.training.rounds import BaseRound
from workers.training.subtasks import Share
from workers.training.tag_trials import TagTrials
from workers.training.trials import Trial

_BYTES_A_TOKEN = 100  # of its targets and its word, beside 8 for each output


class TagRound(BaseRound):
    def __init__(
        self, job: Prepared, number: int, steps: list[Step], extraction: Extraction, share: Share
    ) -> None:
        super().__init__(job)
        request, plan = job.of_round(number)
        self._steps, self._layers = steps, [*extraction.layers]
        streamed = [extraction.open_layer(layer, memory_bytes=0) for layer in self._layers]
        activations = TokenActivations(streamed, plan.train, _room_for_tokens(job))
        problem = TagProblem(
            activations, job.tagged, plan.head, plan.train, job.progress.check_stop
        )
        self._trials, self._activations = TagTrials(request, plan, problem), activations

    def run(self) -> Self:
        for step in self._steps:
            self._attempt(step, self._layers, partial(self._trial, step))
        self._activations.release()
        return self

    def baselines(self) -> dict[str, Measured]:
        return self._trials.baselines([row.content for row in self._job.inputs])

    def _trial(self, step: Step) -> tuple[list[int], Trial]:
        return self._layers, self._trials.run(self._job.request.specs[step.spec_index])


def _room_for_tokens(job: Prepared) -> int:
    """Half of what the fits and the held-out rows' chances leave."""
    needs = job_footprints(job.request, job.plan, job.source.model.info)
    num_tokens = sum(map(len, job.tagged))
    size = 4 * max(one.fit for one in needs)
    size += num_tokens * (_BYTES_A_TOKEN + 8 * job.plan.head.num_outputs)
    if size > (limit := job.source.memory_bytes):
        need = f"tagging {num_tokens} tokens would need {size >> 20} MB"
        reason = f"{need}, and PROBESERVE_FIT_MEMORY_MB is {limit >> 20}"
        raise InvalidInput("memory_too_small", reason, job.request.training_field)
    return (limit - size) // 2
