"""Which probe to use, how good it is, and against what, in plain words."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from schemas.evaluations import LOWER_IS_BETTER
from schemas.training import Recommendation
from workers.evaluation.bootstrap import Measured, compare
from workers.evaluation.verdicts import MIN_GROUPS_FOR_GAIN

Finding = Literal["found", "surface", "nothing", "untested"]

_IN_WORDS = {
    "majority_class": "always guessing the commonest class",
    "mean_label": "always guessing the mean",
    "text_length": "the text's length alone",
    "bag_of_words": "a bag of words",
    "auroc": "AUROC",
    "macro_f1": "macro F1",
    "r2": "R²",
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


def recommend(
    best: Candidate,
    candidates: Sequence[Candidate],
    baselines: Mapping[str, Measured],
    select_by: str,
    metric: str,
) -> Recommendation:
    """`select_by` is judged on validation rows, and `metric` on test rows."""
    by_cost = sorted(candidates, key=lambda one: (max(one.layers), one.num_bytes))
    cheapest = next(one for one in by_cost if one is best or _is_as_good(one, best, select_by))
    finding, message = _finding(best, baselines, metric)
    if finding != "nothing" and len(candidates) > 1 and best.validation:
        message += " " + _of_the_cheapest(cheapest, best, metric)
    return Recommendation(
        probe=best.id, cheapest_probe=cheapest.id, finding=finding, message=message
    )


def _is_as_good(one: Candidate, best: Candidate, metric: str) -> bool:
    if not (one.validation and best.validation) or one.validation.value(metric) is None:
        return False
    return not _beats(best.validation, one.validation, metric)


def _beats(a: Measured, b: Measured, metric: str) -> bool:
    """Whether the paired interval is wholly on its side."""
    if not (found := compare("a", a, "b", b, metric)):
        return False
    return found.interval[1] < 0 if metric in LOWER_IS_BETTER else found.interval[0] > 0


def _finding(
    best: Candidate, baselines: Mapping[str, Measured], metric: str
) -> tuple[Finding, str]:
    test = best.test
    if not test or test.value(metric) is None:
        lack = "the test rows are too alike" if test else "there are no unseen test rows"
        return "untested", f"Try {best.name}, but {lack} to say how good it is."
    head, evaluation = test.kept.head, test.evaluation
    low, high = evaluation.metrics[metric].interval
    figure = f"{_IN_WORDS.get(metric, metric)} {test.value(metric):.3f} ({low:.3f} to {high:.3f})"
    if evaluation.by_label:
        figure = f"macro {figure}"
    figure += f" on {evaluation.num_rows} test rows"

    def against(name: str) -> str:
        return f"{_IN_WORDS[name]} ({baselines[name].value(metric):.3f})"

    are_few = (evaluation.num_groups or evaluation.num_rows) < MIN_GROUPS_FOR_GAIN
    if not _has_signal(test, baselines[head.baseline], metric):
        fact = f"has {figure}, and does not clearly beat {against(head.baseline)}"
        advice = "More test rows may change that." if are_few else "Check the labels, or add rows."
        return "nothing", f"Nothing was found. The best, {best.name}, {fact}. {advice}"
    if are_few:
        return "untested", f"Try {best.name}. It has {figure}, which are too few to trust."
    rivals = sorted(baselines.keys() - {head.baseline})
    rivals.sort(key=lambda name: -(baselines[name].value(metric) or 0))
    if unbeaten := [name for name in rivals if not _beats(test, baselines[name], metric)]:
        fact = f"It has {figure}, but does not clearly beat {against(unbeaten[0])}"
        return "surface", f"Use {best.name}. {fact}, so it has shown nothing about the model."
    return "found", f"Use {best.name}. It has {figure}, and clearly beats {against(rivals[0])}."


def _has_signal(test: Measured, constant: Measured, metric: str) -> bool:
    signs = test.kept.signs_of_signal(metric)
    return all(any(_beats(test, constant, name) for name in names) for names in signs)


def _of_the_cheapest(cheapest: Candidate, best: Candidate, metric: str) -> str:
    if cheapest is best:
        return "No cheaper probe is as good on validation data."
    value = cheapest.test and cheapest.test.value(metric)
    figure = "" if value is None else f", with {value:.3f} on the test rows"
    return f"The cheapest that is not clearly worse on validation data is {cheapest.name}{figure}."
