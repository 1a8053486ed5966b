"""Evaluations and paired comparisons, with bootstrap intervals over rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from schemas.evaluations import Comparison, Evaluation, Metric
from workers.evaluation.metrics import METRICS, Array, Predictions

_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Measured:
    evaluation: Evaluation
    kept: Predictions
    draws: dict[str, Array]  # each metric under every resampling

    def value(self, metric: str) -> float | None:
        found = self.evaluation.metrics.get(metric)
        return found.value if found else None


def measure(
    by_seed: Sequence[Predictions], checkpoint: Callable[[], None] = lambda: None
) -> Measured:
    """The first seed gives the values and intervals; all give the mean and the spread."""
    kept = by_seed[0]
    num_rows = len(kept.targets)
    functions = {name: METRICS[name] for name in kept.metrics}
    once = np.ones((1, num_rows))
    metrics, draws = {}, {}
    with np.errstate(divide="ignore", invalid="ignore"):
        blocks = []
        for counts in _draw(num_rows):
            checkpoint()
            blocks.append({name: function(counts, kept) for name, function in functions.items()})
        for name, function in functions.items():
            values = np.concatenate([function(once, predictions) for predictions in by_seed])
            if np.isfinite(values[0]):
                draws[name] = np.concatenate([block[name] for block in blocks])
                values = values[np.isfinite(values)]
                metrics[name] = Metric(
                    value=values[0],
                    interval=_interval(draws[name]),
                    seed_mean=values.mean(),
                    seed_std=values.std(ddof=1) if len(values) > 1 else 0.0,
                )
    return Measured(Evaluation(num_rows=num_rows, metrics=metrics), kept, draws)


def compare(a_id: str, a: Measured, b_id: str, b: Measured, metric: str) -> Comparison | None:
    """Both must be measured on the same rows; they then share their resamplings."""
    if (value_a := a.value(metric)) is None or (value_b := b.value(metric)) is None:
        return None
    interval = _interval(a.draws[metric] - b.draws[metric])
    return Comparison(
        a=a_id, b=b_id, metric=metric, difference=value_a - value_b, interval=interval
    )


def _draw(num_rows: int) -> Iterator[Array]:
    """Blocks of row counts. They depend on the number of rows alone, which pairs them."""
    generator = np.random.default_rng(0)
    block = max(1, _CELLS_AT_ONCE // num_rows)
    num_draws = 1000 if num_rows <= 50_000 else 200  # by then the interval is a hair wide
    for start in range(0, num_draws, block):
        size = min(block, num_draws - start)
        picks = generator.integers(num_rows, size=(size, num_rows))
        cells = (picks + num_rows * np.arange(size)[:, None]).ravel()
        yield np.bincount(cells, minlength=size * num_rows).reshape(size, num_rows).astype(float)


def _interval(draws: Array) -> tuple[float, float]:
    low, high = np.quantile(draws[np.isfinite(draws)], [0.025, 0.975])
    return float(low), float(high)
