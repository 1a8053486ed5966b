"""Which probe to use, how good it is, and against what, in plain words."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from probeserve.figures import format_metric
from probeserve.probes.heads.base import THRESHOLD_METRICS
from schemas.evaluations import LOWER_IS_BETTER, Evaluation
from schemas.training_results import Recommendation, TestedOn
from workers.evaluation.bootstrap import Measured, compare, with_interval
from workers.evaluation.verdicts import MIN_GROUPS_FOR_GAIN

Finding = Literal["found", "surface", "nothing", "untested"]

_CHANCE_AUROC = 0.5
_IN_WORDS = {
    "majority_class": "always guessing the commonest class",
    "mean_label": "always guessing the mean",
    "text_length": "the text's length alone",
    "bag_of_words": "a bag of words",
    "every_word": "tagging every word",
    "word_list": "a word list",
    "char_f1": "character F1",
    "char_f1_by_text": "character F1 by text",
    "exact_f1": "exact F1",
    "mean_f1": "mean F1",
    "auroc": "AUROC",
    "macro_f1": "macro F1",
    "r2": "R²",
    "log_loss": "log loss",
    "rmse": "RMSE",
    "ece": "calibration error",
    "spearman": "Spearman's correlation",
    "fpr": "false-positive rate",
}


class Candidate(NamedTuple):
    id: str
    method: str
    layers: list[int]
    num_bytes: int
    validation: Measured | None  # only if it can choose between probes
    test: Measured | None
    options: str  # those that tell it from the job's other specs of its method

    @property
    def name(self) -> str:
        *first, last = sorted(self.layers)
        listed = f"layers {', '.join(map(str, first))} and {last}" if first else f"layer {last}"
        options = f" ({self.options})" if self.options else ""
        return f"the {self.method} probe{options} at {listed}"


class Elsewhere(NamedTuple):
    """The best probe's tests beyond the data sets that it learned from."""

    has_test_dataset: bool
    held_out: Mapping[str, Evaluation]  # by the title of the data set


def recommend(
    best: Candidate,
    candidates: Sequence[Candidate],
    baselines: Mapping[str, Measured],
    select_by: str,
    metric: str,
    elsewhere: Elsewhere,
) -> Recommendation:
    """`select_by` is judged on validation rows, and `metric` on test rows."""
    by_cost = sorted(candidates, key=lambda one: (max(one.layers), one.num_bytes))
    cheapest = next(one for one in by_cost if one is best or _is_as_good(one, best, select_by))
    finding, message = _finding(best, baselines, metric)
    tested_on, caveat = _reach(best, elsewhere, metric)
    if finding != "nothing" and caveat:
        message += " " + caveat
    if finding != "nothing" and len(candidates) > 1 and best.validation:
        message += " " + _of_the_cheapest(cheapest, best, select_by, metric)
    return Recommendation(
        probe=best.id,
        cheapest_probe=cheapest.id,
        finding=finding,
        tested_on=tested_on,
        message=message,
    )


def add_pool_figures(recommendation: Recommendation, best: Candidate, weighted: Measured) -> None:
    """For a job on a project's labels, which usually has no test rows."""
    metrics = weighted.evaluation.metrics
    names = [name for name in THRESHOLD_METRICS if name in metrics] or [
        weighted.kept.deciding_metric
    ]
    figures = ", ".join(_with_interval(weighted, name) for name in names if name in metrics)
    fact = f"Cross-validated, and weighted to stand for the project's pool: {figures}."
    if recommendation.tested_on in ("test_dataset", "held_out_datasets"):
        recommendation.message += f" {fact}"
        return
    # Any test rows are those of other data sets, and say nothing of the pool.
    caveat = "It was tested only on rows like its own, and may do far worse on other traffic."
    auroc = metrics.get("auroc")
    if auroc and auroc.interval[0] <= _CHANCE_AUROC:
        opening = (
            f"Nothing was found: {best.name} does not clearly beat chance, so label more rows."
        )
        recommendation.finding, recommendation.message = "nothing", f"{opening} {fact}"
    else:
        recommendation.finding = "untested"
        recommendation.message = f"Use {best.name}. {fact} {caveat}"
    recommendation.tested_on = "own_rows"


def _with_interval(measured: Measured, metric: str) -> str:
    low, high = (format_metric(metric, end) for end in measured.evaluation.metrics[metric].interval)
    macro = "macro " if measured.evaluation.by_label and measured.kept.averages_labels else ""
    return f"{macro}{_IN_WORDS.get(metric, metric)} {_figure(measured, metric)} ({low} to {high})"


def _reach(best: Candidate, elsewhere: Elsewhere, metric: str) -> tuple[TestedOn | None, str]:
    """Good figures on rows like the training rows say little about any other source."""
    if worst := list(_at_worst(elsewhere.held_out, metric)):
        fact = "Fitted without a data set and tested on it, it had at worst"
        return "held_out_datasets", f"{fact} {', '.join(worst)}."
    if not best.test:
        return None, ""
    risk = "may do far worse on texts from another source"
    if elsewhere.has_test_dataset:
        doubt = "If the test data set has the same source as the training rows"
        return "test_dataset", f"{doubt}, the probe {risk}."
    return "own_rows", f"It was tested only on rows like those that it learned from, and {risk}."


def _at_worst(by_dataset: Mapping[str, Evaluation], metric: str) -> Iterator[str]:
    for name in (metric, "recall", "fpr"):
        values = {
            k: one.metrics[name].value for k, one in by_dataset.items() if name in one.metrics
        }
        if values:
            title = (max if name == "fpr" else min)(values, key=values.__getitem__)
            yield f"{_IN_WORDS.get(name, name)} {format_metric(name, values[title])} on {title}"


def _is_as_good(one: Candidate, best: Candidate, metric: str) -> bool:
    if not (one.validation and best.validation) or one.validation.value(metric) is None:
        return False
    return not _beats(best.validation, one.validation, metric)


def _beats(a: Measured, b: Measured, metric: str) -> bool:
    """Whether the paired interval is wholly on its side."""
    if not (found := compare("a", a, "b", b, metric)):
        return False
    return found.interval[1] < 0 if metric in LOWER_IS_BETTER else found.interval[0] > 0


def _difference(a: Measured, b: Measured, metric: str) -> str:
    """The evidence for "clearly". Two probes' own intervals may overlap where this excludes 0."""
    name = _IN_WORDS.get(metric, metric)
    if not (found := compare("a", a, "b", b, metric)):
        return f"on these rows they cannot be compared in {name}"
    return f"on the same rows, the difference in {name} is {with_interval(found)}"


def _figure(measured: Measured, metric: str) -> str:
    value = measured.value(metric)
    return "undefined" if value is None else format_metric(metric, value)


def _finding(
    best: Candidate, baselines: Mapping[str, Measured], metric: str
) -> tuple[Finding, str]:
    test = best.test
    if not test or test.value(metric) is None:
        lack = "the test rows are too alike" if test else "there are no unseen test rows"
        return "untested", f"Try {best.name}, but {lack} to say how good it is."
    head, evaluation = test.kept.head, test.evaluation
    figure = f"{_with_interval(test, metric)} on {evaluation.num_rows} test rows"

    def against(name: str, decided_by: str = metric) -> str:
        rival = baselines[name]
        return (
            f"{_IN_WORDS[name]} ({_figure(rival, metric)}): {_difference(test, rival, decided_by)}"
        )

    are_few = (evaluation.num_groups or evaluation.num_rows) < MIN_GROUPS_FOR_GAIN
    if lacking := _missing_sign(test, baselines[head.baseline], metric):
        fact = f"has {figure}, and does not clearly beat {against(head.baseline, lacking)}"
        advice = "More test rows may change that." if are_few else "Check the labels, or add rows."
        return "nothing", f"Nothing was found. The best, {best.name}, {fact}. {advice}"
    if are_few:
        return "untested", f"Try {best.name}. It has {figure}, which are too few to trust."
    rivals = sorted(baselines.keys() - {head.baseline})
    rivals.sort(key=lambda name: -(baselines[name].value(metric) or 0))
    if unbeaten := [name for name in rivals if not _beats(test, baselines[name], metric)]:
        fact = f"It has {figure}, but does not clearly beat {against(unbeaten[0])}"
        return "surface", f"Use {best.name}. {fact}. So it has shown nothing about the model."
    return "found", f"Use {best.name}. It has {figure}, and clearly beats {against(rivals[0])}."


def _missing_sign(test: Measured, constant: Measured, metric: str) -> str | None:
    """A metric on which the probe would have to beat the constant, and does not."""
    for names in test.kept.signs_of_signal(metric):
        if not any(_beats(test, constant, name) for name in names):
            return names[0]
    return None


def _of_the_cheapest(cheapest: Candidate, best: Candidate, select_by: str, metric: str) -> str:
    if cheapest is best or not (cheapest.validation and best.validation):
        return "No cheaper probe is as good on validation data."
    fact = f"The cheapest that is not clearly worse on validation data is {cheapest.name}"
    message = f"{fact}: {_difference(cheapest.validation, best.validation, select_by)}."
    if cheapest.test and cheapest.test.value(metric) is not None:
        figure = f"{_IN_WORDS.get(metric, metric)} {_figure(cheapest.test, metric)}"
        message += f" It has {figure} on the test rows."
    return message
