"""A training job's result, from its measured probes."""

from collections.abc import Mapping, Sequence

from planning.plans import Plan
from schemas.specs import Spec
from schemas.training import (
    AtLength,
    Baseline,
    ExtractionReport,
    FittedProbe,
    Recommendation,
    TrainResult,
)
from workers.evaluation.bootstrap import Measured
from workers.evaluation.plots import make_plots
from workers.evaluation.recommendations import Candidate, recommend
from workers.evaluation.verdicts import Contender, deciding_metric, judge
from workers.training.cards import Entry
from workers.training.held_out import suspect_rows


def conclude(
    plan: Plan,
    entries: Sequence[Entry],
    best: Entry,
    baselines: Mapping[str, Measured],
    extraction: ExtractionReport,
) -> TrainResult:
    contenders = [
        Contender(e.card.id, e.card.spec, e.card.layers[0], e.trial.test)
        for e in entries
        if e.trial.test
    ]
    metric = deciding_metric(best.trial.test.kept) if best.trial.test else plan.head.metrics[0]
    comparisons, verdicts = judge(contenders, best.card.id, metric)
    # A probe with a threshold is used for its ranking.
    advice = _recommend(
        plan, entries, best, baselines, "auroc" if best.card.all_thresholds else metric
    )
    return TrainResult(
        recommendation=advice,
        probes=[_as_fitted(entry, plan) for entry in entries],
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
            AtLength(probe=entry.card.id, num_tokens=length, test=test)
            for entry in entries
            for length, test in entry.trial.by_length
        ],
        suspect_rows=[] if advice.finding == "nothing" else suspect_rows(plan, best.trial.held_out),
    )


def _recommend(
    plan: Plan,
    entries: Sequence[Entry],
    best: Entry,
    baselines: Mapping[str, Measured],
    metric: str,
) -> Recommendation:
    candidates, specs = {}, [entry.card.spec for entry in entries]
    for entry in entries:
        card, trial = entry.card, entry.trial
        size, options = trial.kept.form.num_bytes, _telling_options(card.spec, specs)
        candidates[card.id] = Candidate(
            card.id, card.method, card.layers, size, trial.chosen_on, trial.test, options
        )
    listed = list(candidates.values())
    return recommend(candidates[best.card.id], listed, baselines, plan.select_by, metric)


def _telling_options(spec: Spec, specs: Sequence[Spec]) -> str:
    alike = [other for other in specs if other.method == spec.method]
    differing = (
        f"{name.replace('_', ' ')} {value}"
        for name, value in spec
        if any(getattr(other, name) != value for other in alike)
    )
    return ", ".join(differing)


def _as_fitted(entry: Entry, plan: Plan) -> FittedProbe:
    trial = entry.trial
    return FittedProbe(
        **dict(entry.card),
        spec_index=entry.step.spec_index,
        long_validation=trial.long_validation and trial.long_validation.evaluation,
        plots=trial.test and make_plots(trial.test.kept, plan.positive_label),
        fit_seconds=trial.fit_seconds,
    )
