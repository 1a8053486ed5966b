"""Evaluations and paired comparisons, with intervals from resampling clusters of rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from probeserve.figures import format_difference
from probeserve.probes.heads.base import THRESHOLD_METRICS
from probeserve.probes.heads.tags import Tags
from schemas.evaluations import Comparison, Evaluation, LabelEvaluation, Metric
from workers.evaluation.heads.base import Array, Predictions, Sample
from workers.evaluation.intervals import (
    Estimate,
    Interval,
    effective_count,
    mean_interval,
    percentiles,
    share_interval,
)

_CELLS_AT_ONCE = 2_000_000
_SHARES = frozenset({"accuracy", "auroc", "macro_f1", "f1", *THRESHOLD_METRICS, *Tags.metrics})
# Of the metrics that do not run from 0 to 1.
_RANGES = {"log_loss": (0, np.inf), "rmse": (0, np.inf), "r2": (-np.inf, 1), "spearman": (-1, 1)}


@dataclass(frozen=True)
class Measured:
    evaluation: Evaluation
    kept: Predictions
    draws: dict[str, Array]  # each metric under every resampling
    clusters: NDArray[np.int64]  # what was resampled

    def value(self, metric: str) -> float | None:
        found = self.evaluation.metrics.get(metric)
        return found.value if found else None


def measure(
    by_seed: Sequence[Predictions],
    clusters: NDArray[np.int64],
    check_stop: Callable[[], None] = lambda: None,
    weights: Array | None = None,
) -> Measured:
    """The first seed gives the values and intervals; all give the mean and the spread.

    `clusters` numbers each row's from 0. A lone one cannot be resampled, so then its rows are.
    """
    kept, num_rows, num_groups = by_seed[0], len(clusters), int(clusters.max()) + 1
    clusters = clusters if num_groups > 1 else np.arange(num_rows)
    weights = np.ones(num_rows) if weights is None else weights
    resamplings = {
        label: _Resampling([p.questions[label].predictions for p in by_seed], rows, weights[rows])
        for label, (rows, _) in kept.questions.items()
        if len(rows)
    }
    with np.errstate(divide="ignore", invalid="ignore"):
        for counts in _draw(clusters):
            for resampling in resamplings.values():
                check_stop()
                resampling.add(counts)
        by_question = {label: own.samples() for label, own in resamplings.items()}
        samples = kept.summarise(list(by_question.values()))

    by_label = {}
    for label in filter(None, by_question):
        rows, p = kept.questions[label]
        by_label[label] = LabelEvaluation(
            num_rows=len(rows),
            num_positives=p.answers([label]).sum(),
            metrics=_metrics(by_question[label], p, clusters[rows]),
        )
    averaged = list(by_label.values()) if kept.averages_labels else []
    metrics = _metrics(samples, kept, clusters, averaged)
    evaluation = Evaluation(
        num_rows=num_rows, num_groups=num_groups, metrics=metrics, by_label=by_label
    )
    return Measured(evaluation, kept, {name: one.draws for name, one in samples.items()}, clusters)


class _Resampling:
    """The metrics of some of the rows."""

    def __init__(
        self, by_seed: Sequence[Predictions], rows: NDArray[np.int64], weights: Array
    ) -> None:
        self._by_seed, self._rows, self._weights = by_seed, rows, weights
        self._blocks: dict[str, list[Array]] = {name: [] for name in by_seed[0].metrics}

    def add(self, counts: Array) -> None:
        own = counts if len(self._rows) == counts.shape[1] else counts.take(self._rows, axis=1)
        own = own * self._weights
        for name, blocks in self._blocks.items():
            blocks.append(getattr(self._by_seed[0], name)(own))

    def samples(self) -> dict[str, Sample]:
        """Of the metrics that are defined."""
        once, found = self._weights[None], {}
        for name, blocks in self._blocks.items():
            values = np.concatenate([getattr(p, name)(once) for p in self._by_seed])
            if np.isfinite(values[0]):
                found[name] = Sample(values, np.concatenate(blocks))
        return found


def _metrics(
    samples: dict[str, Sample],
    kept: Predictions,
    clusters: NDArray[np.int64],
    categories: Sequence[LabelEvaluation] = (),
) -> dict[str, Metric]:
    """If there are `categories`, each metric is the average of theirs."""
    found = {}
    for name, (by_seed, draws) in samples.items():
        values = by_seed[np.isfinite(by_seed)]
        averaged = (own.metrics.get(name.removeprefix("macro_")) for own in categories)
        parts = [Estimate(one.value, one.interval) for one in averaged if one]
        parts = parts or kept.by_class(name, clusters)
        found[name] = Metric(
            value=values[0],
            interval=_interval(name, values[0], draws, clusters[kept.basis(name)], parts),
            seed_mean=values.mean(),
            seed_std=values.std(ddof=1) if len(values) > 1 else 0.0,
        )
    return found


def compare(a_id: str, a: Measured, b_id: str, b: Measured, metric: str) -> Comparison | None:
    """Both must be measured on the same rows; they then share their resamplings."""
    if (value_a := a.value(metric)) is None or (value_b := b.value(metric)) is None:
        return None
    count = effective_count(a.clusters[a.kept.basis(metric) | b.kept.basis(metric)])
    interval = percentiles(a.draws[metric] - b.draws[metric], count)
    difference = value_a - value_b
    return Comparison(a=a_id, b=b_id, metric=metric, difference=difference, interval=interval)


def figures(found: Comparison) -> str:
    return f"{found.metric} {with_interval(found)}"


def with_interval(found: Comparison) -> str:
    numbers = found.difference, *found.interval
    return "{} ({} to {})".format(*(format_difference(found.metric, x) for x in numbers))


def _draw(clusters: NDArray[np.int64]) -> Iterator[Array]:
    """Blocks of row counts. They depend on the clusters alone, which pairs them."""
    generator, count = np.random.default_rng(0), int(clusters.max()) + 1
    block = max(1, _CELLS_AT_ONCE // len(clusters))
    num_draws = 1000 if count <= 50_000 else 200  # by then the interval is a hair wide
    for start in range(0, num_draws, block):
        size = min(block, num_draws - start)
        picks = generator.integers(count, size=(size, count))
        cells = (picks + count * np.arange(size)[:, None]).ravel()
        by_cluster = np.bincount(cells, minlength=size * count).reshape(size, count)
        yield by_cluster.astype(float).take(clusters, axis=1)


def _interval(
    name: str, value: float, draws: Array, clusters: NDArray[np.int64], parts: list[Estimate]
) -> Interval:
    """`clusters` are those of the rows that the metric rests on, and `parts` what it averages."""
    ends = [*percentiles(draws, effective_count(clusters))]
    if name in _SHARES:
        # The bootstrap never draws a mistake that was not seen, so near 0 and 1 it is too narrow.
        # That holds for each part too, and a rare class is often at 0 or 1.
        ends += share_interval(value, clusters)
        ends += mean_interval(parts) if parts else ()
    low, high = np.clip([min(ends), max(ends)], *_RANGES.get(name, (0, 1)))
    return float(low), float(high)
