"""A training job's result, from its measured probes."""

from collections.abc import Mapping, Sequence

from planning.plans import Plan
from schemas.specs import Spec
from schemas.training_results import (
    AtLength,
    Baseline,
    ControlResult,
    ExtractionReport,
    FittedProbe,
    TrainResult,
)
from workers.evaluation.bootstrap import Measured
from workers.evaluation.recommendations import Candidate, Elsewhere, add_pool_figures, recommend
from workers.evaluation.verdicts import Contender, judge
from workers.training.cards import TrainedProbe
from workers.training.held_out import suspect_rows


def conclude(
    plan: Plan,
    trained: Sequence[TrainedProbe],
    best: TrainedProbe,
    baselines: Mapping[str, Measured],
    controls: list[ControlResult],
    extraction: ExtractionReport,
) -> TrainResult:
    contenders = [
        Contender(probe.card.id, probe.card.spec, probe.card.layers[0], probe.trial.test)
        for probe in trained
        if probe.trial.test
    ]
    metric = best.trial.test.kept.deciding_metric if best.trial.test else plan.head.metrics[0]
    comparisons, verdicts = judge(contenders, best.card.id, metric)
    # A probe with a threshold is used for its ranking.
    judged_by = "auroc" if best.card.all_thresholds else metric
    specs = [probe.card.spec for probe in trained]
    candidates = [_as_candidate(probe, specs) for probe in trained]
    chosen = next(one for one in candidates if one.id == best.card.id)
    elsewhere = _elsewhere(plan, [one for one in controls if one.probe == chosen.id])
    recommendation = recommend(chosen, candidates, baselines, plan.select_by, judged_by, elsewhere)
    is_weighted = best.trial.was_held_out and plan.weights(plan.validated) is not None
    if is_weighted and best.trial.validation:
        add_pool_figures(recommendation, chosen, best.trial.validation)
    has_found = recommendation.finding != "nothing"
    return TrainResult(
        recommendation=recommendation,
        probes=[_as_fitted(probe, plan) for probe in trained],
        labels=plan.head.labels,
        best_probe=best.card.id,
        comparisons=comparisons,
        verdicts=verdicts,
        baselines=[
            Baseline.model_validate({"name": name, "test": measured.evaluation})
            for name, measured in baselines.items()
        ],
        extraction=extraction,
        by_length=[
            AtLength(probe=probe.card.id, num_tokens=length, test=test)
            for probe in trained
            for length, test in probe.trial.by_length
        ],
        controls=controls,
        suspect_rows=suspect_rows(plan, best.trial.held_out) if has_found else [],
    )


def _elsewhere(plan: Plan, controls: Sequence[ControlResult]) -> Elsewhere:
    titles = {part.id: part.title for part in plan.parts}
    return Elsewhere(
        has_test_dataset=any(at >= plan.num_dataset_rows for at in plan.test),
        held_out={titles[one.dataset]: one.test for one in controls if one.dataset},
    )


def _as_candidate(probe: TrainedProbe, specs: Sequence[Spec]) -> Candidate:
    card, trial = probe.card, probe.trial
    size, options = trial.kept.form.num_bytes, _telling_options(card.spec, specs)
    return Candidate(card.id, card.method, card.layers, size, trial.chosen_on, trial.test, options)


def _telling_options(spec: Spec, specs: Sequence[Spec]) -> str:
    alike = [other for other in specs if other.method == spec.method]
    differing = (
        f"{name.replace('_', ' ')} {value}"
        for name, value in spec
        if any(getattr(other, name) != value for other in alike)
    )
    return ", ".join(differing)


def _as_fitted(probe: TrainedProbe, plan: Plan) -> FittedProbe:
    trial = probe.trial
    return FittedProbe(
        **dict(probe.card),
        spec_index=probe.step.spec_index,
        long_validation=trial.long_validation and trial.long_validation.evaluation,
        plots=trial.test and trial.test.kept.plots(plan.positive_label),
        fit_seconds=trial.fit_seconds,
    )
