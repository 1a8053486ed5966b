"""The card of a probe that a job has fitted."""

from dataclasses import dataclass

from planning.schedules import Step
from probeserve.probes import directions
from probeserve.probes.damping import Damping
from probeserve.probes.file import StoredProbe
from probeserve.probes.weights import Weights
from schemas.probes import Capabilities, ProbeCard, Tokenization
from store.columns import new_id, utc_now
from workers.training.preparation import Prepared
from workers.training.rounds import Done
from workers.training.trials import Trial


@dataclass(frozen=True)
class TrainedProbe:
    step: Step
    trial: Trial
    card: ProbeCard
    damping: Damping

    def as_stored(self) -> StoredProbe:
        packed = directions.to_bytes(self.trial.directions, self.card.labels)
        weights = Weights(self.trial.kept.form, self.damping)
        return StoredProbe(self.card.as_dict(), weights.to_bytes(), packed)


def with_card(done: Done, job: Prepared) -> TrainedProbe:
    step, layers, trial = done
    request, plan, model = job.request, job.plan, job.source.model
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
        max_tokens=job.handling.max_tokens,
        margins=job.handling.margins,
        lead_in=job.handling.lead_in,
        overflow=request.overflow,
        roles=request.roles,
        recipe=request.recipe,
        seed=request.seed,
        hyperparameters=trial.kept.hyperparameters,
        memory_cuts=trial.memory_cuts,
        validation=trial.validation and trial.validation.evaluation,
        test=trial.test and trial.test.evaluation,
        test_with_overlap=trial.test_with_overlap and trial.test_with_overlap.evaluation,
        tag_threshold=trial.tag_threshold,
        capabilities=Capabilities(explain=trial.kept.form.explains, directions=has_directions),
        job=job.id,
        dataset=request.training_datasets[0],
        datasets=request.datasets or [],
        test_dataset=request.test_dataset,
        created_at=utc_now(),
    )
    card.set_thresholds(trial.thresholds)
    damping = Damping.side_by_side([model.damping[layer] for layer in layers])
    return TrainedProbe(step, trial, card, damping)
