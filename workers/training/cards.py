"""The card of a probe that a job has fitted."""

from dataclasses import dataclass

from planning.plans import Plan
from planning.schedules import Step
from probeserve.probes import directions
from probeserve.probes.file import StoredProbe
from schemas.probes import Capabilities, ProbeCard, Tokenization
from schemas.training import TrainRequest
from store.columns import new_id, utc_now
from workers.activations.model import Transformer
from workers.training.rounds import Done
from workers.training.trials import Trial


@dataclass(frozen=True)
class Entry:
    step: Step
    trial: Trial
    card: ProbeCard

    def as_stored(self) -> StoredProbe:
        packed = directions.to_bytes(self.trial.directions, self.card.labels)
        return StoredProbe(self.card.as_dict(), self.trial.kept.form.to_bytes(), packed)


def enter(done: Done, job_id: str, request: TrainRequest, plan: Plan, model: Transformer) -> Entry:
    step, layers, trial = done
    spec, info = request.specs[step.spec_index], model.info
    has_directions = any(layer.directions for layer in trial.directions)
    card = ProbeCard(
        id=new_id("probe"),
        method=spec.method,
        spec=spec,
        task=plan.head.name,
        purpose=request.purpose,
        labels=plan.head.labels,
        positive_label=plan.positive_label,
        model=info.name,
        revision=info.revision,
        dtype=info.dtype,
        model_depth=info.depth,
        tokenization=Tokenization(**model.encoder.tokenization),
        layers=layers,
        max_tokens=min(request.max_tokens, info.max_tokens),
        overflow=request.overflow,
        roles=request.roles,
        recipe=request.recipe,
        seed=request.seed,
        hyperparameters=trial.kept.hyperparameters,
        memory_cuts=trial.memory_cuts,
        validation=trial.validation and trial.validation.evaluation,
        test=trial.test and trial.test.evaluation,
        test_with_overlap=trial.test_with_overlap and trial.test_with_overlap.evaluation,
        capabilities=Capabilities(explain=trial.kept.form.explains, directions=has_directions),
        job=job_id,
        dataset=request.dataset,
        test_dataset=request.test_dataset,
        created_at=utc_now(),
    )
    card.set_thresholds(trial.thresholds)
    return Entry(step, trial, card)
