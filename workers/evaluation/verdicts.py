"""Is the gain from nonlinearity, or from co-occurrence? Paired comparisons, and plain words."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from schemas.base import Notice, notice
from schemas.evaluations import Comparison, Evaluation, GainFrom, Verdict
from schemas.specs import CovarianceSpec, MeanSpec, QuadraticSpec, Spec, TokenLinearSpec
from workers.evaluation.bootstrap import Measured, compare, with_interval

MIN_GROUPS_FOR_GAIN = 30  # a row in no group counts as one
_GAIN_WORTH_FINDING = 0.05
# If two probes agree on every row, the interval is [0, 0]; it takes 3 / 0.05 rows to trust that.
_MIN_GROUPS_FOR_NONE = 60
_TOO_SMALL = f"the test set is too small to rule out a gain of {_GAIN_WORTH_FINDING}"


@dataclass(frozen=True)
class Contender:
    id: str
    spec: Spec
    layer: int  # its first
    test: Measured


def judge(
    contenders: Sequence[Contender], best_id: str, metric: str
) -> tuple[list[Comparison], list[Verdict]]:
    """Each layer's three probes in pairs on every metric, and the best probe against the rest."""
    comparisons: dict[tuple[frozenset[str], str], Comparison] = {}

    def pair(a: Contender, b: Contender, name: str) -> Comparison | None:
        if found := compare(a.id, a.test, b.id, b.test, name):
            comparisons.setdefault((frozenset((a.id, b.id)), name), found)
        return found

    verdicts = []
    for (layer, rank), (mean, quadratic, covariance) in _triples(contenders).items():
        pairs = [(quadratic, mean), (covariance, mean), (covariance, quadratic)]
        by_metric = {n: [pair(a, b, n) for a, b in pairs] for n in (metric, *mean.test.draws)}
        gains = [found for found in by_metric[metric] if found]
        gain_from, message = _decide(gains, mean.test.evaluation)
        message = f"Comparing only mean, quadratic and covariance: {message}"
        verdicts.append(Verdict(layer=layer, rank=rank, gain_from=gain_from, message=message))
    for linear, others in _against_linear(contenders):
        names = metric, *linear.test.kept.second_metrics
        tried = [[pair(other, linear, name) for other in others] for name in names]
        telling = next((own for own in tried if any(map(_is_clear, own))), tried[0])
        verdicts.append(_of_tags(linear, list(zip(others, telling, strict=True))))
    for best in (contender for contender in contenders if contender.id == best_id):
        for other in contenders:
            if other is not best:
                pair(best, other, metric)
    return list(comparisons.values()), verdicts


def few_groups(test: Evaluation) -> Iterator[Notice]:
    count = test.num_groups or test.num_rows
    if count < min(MIN_GROUPS_FOR_GAIN, test.num_rows):
        size = f"only {count} groups or distinct texts"
        fact = f"the {test.num_rows} test rows are {size}, so intervals are rough"
        if count == 1:
            fact = "the test rows are all in one group, so intervals say nothing of other groups"
        yield notice("few_test_groups", fact)


def _triples(contenders: Sequence[Contender]) -> dict[tuple[int, int], list[Contender]]:
    triples: dict[tuple[int, int], list[Contender]] = {}
    covariances = [(c, c.spec) for c in contenders if isinstance(c.spec, CovarianceSpec)]
    # A square root is a nonlinearity of its own, so a plain covariance probe goes first.
    covariances.sort(key=lambda c: (c[1].normalize != "none", c[1].reconstruction_weight))
    for covariance, spec in covariances:
        here = [c for c in contenders if c.layer == covariance.layer]
        means = [c for c in here if c.spec == MeanSpec()]
        quadratics = [c for c in here if c.spec == QuadraticSpec(rank=spec.rank)]
        if means and quadratics:
            triples.setdefault((covariance.layer, spec.rank), [means[0], quadratics[0], covariance])
    return triples


def _against_linear(contenders: Sequence[Contender]) -> Iterator[tuple[Contender, list[Contender]]]:
    """A tagging job's linear probe, with the first probe of each other method."""
    by_method = {one.spec.method: one for one in reversed(contenders)}
    if (linear := by_method.pop(TokenLinearSpec().method, None)) and by_method:
        yield linear, [one for one in contenders if by_method.get(one.spec.method) is one]


def _is_clear(gain: Comparison | None) -> bool:
    return gain is not None and gain.interval[0] > 0


def _of_tags(linear: Contender, gains: list[tuple[Contender, Comparison | None]]) -> Verdict:
    rank = max(getattr(one.spec, "rank", 0) for one, _ in gains)
    verdict = partial(Verdict, layer=linear.layer, rank=rank)
    found = {one.spec.method: gain for one, gain in gains if gain}
    num_groups, rows = _size(linear.test.evaluation)
    if num_groups < MIN_GROUPS_FOR_GAIN or not found:
        return verdict(gain_from="inconclusive", message=_too_few(rows))
    figures = "; ".join(f"{name} minus linear {with_interval(g)}" for name, g in found.items())
    evidence = f"In {next(iter(found.values())).metric} on {rows}: {figures}."
    better = [one for one, gain in gains if _is_clear(gain)]
    if any(getattr(one.spec, "num_taps", 1) == 1 for one in better):
        fact = "Nonlinearity helps: a probe that reads each token alone beats the linear one."
        return verdict(gain_from="nonlinearity", message=f"{fact} {evidence}")
    if better:
        fact = "Only the network clearly beats the linear probe, so the gain may be from looking"
        return verdict(gain_from="inconclusive", message=f"{fact} at neighbours. {evidence}")
    if _may_hide_a_gain(found.values(), num_groups):
        fact = f"Nothing clearly beats the linear probe, but {_TOO_SMALL}."
        return verdict(gain_from="inconclusive", message=f"{fact} {evidence}")
    return verdict(gain_from="none", message=f"The linear probe is enough. {evidence}")


def _size(test: Evaluation) -> tuple[int, str]:
    """The count of groups, and the rows in words."""
    num_groups, rows = test.num_groups or test.num_rows, f"{test.num_rows} test rows"
    return num_groups, f"{rows} in {num_groups} groups" if num_groups < test.num_rows else rows


def _too_few(rows: str) -> str:
    return f"{rows} are too few, or too alike, to compare probes."


def _may_hide_a_gain(gains: Iterable[Comparison], num_groups: int) -> bool:
    largest = max(gain.interval[1] for gain in gains)
    return num_groups < _MIN_GROUPS_FOR_NONE or largest > _GAIN_WORTH_FINDING


def _decide(gains: list[Comparison], test: Evaluation) -> tuple[GainFrom, str]:
    num_groups, rows = _size(test)
    if num_groups < MIN_GROUPS_FOR_GAIN or len(gains) < 3:
        return "inconclusive", _too_few(rows)
    names = ("quadratic minus mean", "covariance minus mean", "covariance minus quadratic")
    pairs = zip(names, gains, strict=True)
    figures = "; ".join(f"{name} {with_interval(gain)}" for name, gain in pairs)
    gain_from, advice = _interpret(gains, num_groups)
    return gain_from, f"{advice} In {gains[0].metric} on {rows}: {figures}."


def _interpret(gains: list[Comparison], num_groups: int) -> tuple[GainFrom, str]:
    nonlinear, over_mean, over_quadratic = (gain.interval[0] > 0 for gain in gains)
    not_linear = "The concept is not linear in the mean activation"
    together = "what occurs together within tokens"
    if over_mean and over_quadratic and nonlinear:
        return "both", f"covariance is best. {not_linear}, and {together} adds more still."
    if over_mean and over_quadratic:
        reason = f"It beats both other probes, so the signal lies in {together}"
        return "cooccurrence", f"covariance is best. {reason}, which averaging loses."
    if nonlinear:
        reason = f"{not_linear}, and covariance shows no gain beyond that"
        return "nonlinearity", f"quadratic is enough. {reason}."
    if over_mean:
        doubt = "too small to tell whether nonlinearity or co-occurrence is the reason"
        return "inconclusive", f"covariance beats mean, but the test set is {doubt}."
    if _may_hide_a_gain(gains[:2], num_groups):
        return "inconclusive", f"neither probe clearly beats mean, but {_TOO_SMALL}."
    return "none", "mean is enough. Neither quadratic nor covariance clearly beats it."
