"""Evaluations and paired comparisons, with intervals from resampling clusters of rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from schemas.evaluations import Comparison, Evaluation, Metric
from workers.evaluation.intervals import Interval, effective_count, percentiles, wilson
from workers.evaluation.metrics import METRICS, RANGES, SHARES, Array, Predictions

_CELLS_AT_ONCE = 2_000_000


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
    checkpoint: Callable[[], None] = lambda: None,
) -> Measured:
    """The first seed gives the values and intervals; all give the mean and the spread.

    `clusters` numbers each row's from 0. A lone one cannot be resampled, so then its rows are.
    """
    kept, num_rows, num_groups = by_seed[0], len(clusters), int(clusters.max()) + 1
    clusters = clusters if num_groups > 1 else np.arange(num_rows)
    functions = {name: METRICS[name] for name in kept.metrics}
    once = np.ones((1, num_rows))
    metrics, draws = {}, {}
    with np.errstate(divide="ignore", invalid="ignore"):
        blocks = []
        for counts in _draw(clusters):
            checkpoint()
            blocks.append({name: function(counts, kept) for name, function in functions.items()})
        for name, function in functions.items():
            values = np.concatenate([function(once, predictions) for predictions in by_seed])
            if np.isfinite(values[0]):
                draws[name] = np.concatenate([block[name] for block in blocks])
                values = values[np.isfinite(values)]
                metrics[name] = Metric(
                    value=values[0],
                    interval=_interval(name, values[0], draws[name], clusters[kept.basis(name)]),
                    seed_mean=values.mean(),
                    seed_std=values.std(ddof=1) if len(values) > 1 else 0.0,
                )
    evaluation = Evaluation(num_rows=num_rows, num_groups=num_groups, metrics=metrics)
    return Measured(evaluation, kept, draws, clusters)


def compare(a_id: str, a: Measured, b_id: str, b: Measured, metric: str) -> Comparison | None:
    """Both must be measured on the same rows; they then share their resamplings."""
    if (value_a := a.value(metric)) is None or (value_b := b.value(metric)) is None:
        return None
    count = effective_count(a.clusters[a.kept.basis(metric) | b.kept.basis(metric)])
    interval = percentiles(a.draws[metric] - b.draws[metric], count)
    return Comparison(
        a=a_id, b=b_id, metric=metric, difference=value_a - value_b, interval=interval
    )


def figures(found: Comparison) -> str:
    low, high = found.interval
    return f"{found.metric} {found.difference:+.3f} ({low:+.3f} to {high:+.3f})"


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


def _interval(name: str, value: float, draws: Array, clusters: NDArray[np.int64]) -> Interval:
    """`clusters` are those of the rows that the metric rests on."""
    count = effective_count(clusters)
    ends = [*percentiles(draws, count)]
    if name in SHARES:
        # The bootstrap never draws a mistake that was not seen, so near 0 and 1 it is too narrow.
        # No score proves more than a perfect one would on so few clusters.
        low, high = wilson(value, len(clusters))
        ends += [min(low, wilson(1, count)[0]), max(high, wilson(0, count)[1])]
    low, high = np.clip([min(ends), max(ends)], *RANGES.get(name, (0, 1)))
    return float(low), float(high)
