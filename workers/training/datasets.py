"""A job on several data sets: the figures of each, and what can go wrong between them."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from planning.plans import Plan
from schemas.base import Notice, notice
from schemas.evaluations import Evaluation
from schemas.rows import Part
from schemas.training_results import DatasetResult
from workers.evaluation.bootstrap import Measured
from workers.training.trials import Trial
from workers.training.weighting import measure_rows


def by_dataset(
    plan: Plan, trial: Trial, check_stop: Callable[[], None]
) -> dict[str, DatasetResult]:
    """Of the first seed, at the thresholds that all the data sets set together."""

    def on(part: Part, whole: Measured | None, rows: list[int]) -> Evaluation | None:
        places = [at for at, row in enumerate(rows) if row in part.rows]
        if not (whole and places):
            return None
        kept = whole.kept
        own = replace(kept, targets=kept.targets[places], outputs=kept.outputs[places], flags=None)
        return measure_rows(
            plan, part.among(rows), [own], [trial.thresholds], check_stop
        ).evaluation

    validated = plan.validated if trial.was_held_out else plan.threshold_only
    return {
        part.id: DatasetResult(
            name=part.name,
            num_training_rows=len(part.among(plan.train)),
            validation=on(part, trial.validation, validated),
            test=on(part, trial.test, plan.test),
        )
        for part in plan.parts
    }


def dataset_warnings(plan: Plan) -> Iterator[Notice]:
    parts = plan.job_rows.own_parts
    if len(parts) < 2:
        return
    for part in parts:
        yield from plan.rules.shortcuts(plan.facts(part.rows), part.title)
    if plan.withheld:
        fact = (
            f"{len(plan.withheld)} rows share a text or a group with another data set's test rows"
        )
        example = f"such as {plan.field(plan.withheld[0])}"
        yield notice("rows_withheld", f"{fact}, {example}, so the probes did not learn from them")
    yield from _conflicts(plan, parts)
    marked = plan.validation or plan.threshold_only
    if marked and (unmarked := [part.title for part in parts if not part.among(marked)]):
        fact = f"no row of {', '.join(unmarked)} is marked validation, as other data sets' rows are"
        effect = "so a threshold may not hold there; mark some in each data set, or in none"
        yield notice("validation_partial", f"{fact}, {effect}")


def _conflicts(plan: Plan, parts: list[Part]) -> Iterator[Notice]:
    """Each data set's own were found when it was stored."""
    earlier, pairs = dict[str, int](), list[tuple[int, int]]()
    for part in parts:
        for at in part.rows:
            first = earlier.setdefault(plan.rows[at].fingerprint, at)
            if first not in part.rows and plan.rules.disagree(plan.rows[first], plan.rows[at]):
                pairs.append((first, at))
    if pairs:
        fact = f"{len(pairs)} rows repeat a text of another data set with another label"
        yield notice(
            "conflicting_labels", f"{fact}, such as {' and '.join(map(plan.field, pairs[0]))}"
        )
