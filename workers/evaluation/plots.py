"""What a report draws for one probe, thinned to a size that does not grow with the test set."""

import numpy as np

from probeserve.probes.heads import Regression, TwoClasses
from probeserve.probes.sampling import spread
from schemas.evaluations import CalibrationBin, Plots, Point
from workers.evaluation.metrics import Array, Predictions

_MAX_CURVES, _MAX_POINTS = 8, 100


def make_plots(p: Predictions, positive_label: str | None) -> Plots:
    if isinstance(p.head, Regression):
        rows = spread(len(p.targets), 2 * _MAX_POINTS)
        return Plots(scatter=[(p.targets[row], p.outputs[row, 0]) for row in rows])
    if p.by_label:
        return _of_categories({label: own for label, (_, own) in p.by_label.items()})
    labels = p.head.labels
    drawn = np.argsort(-np.bincount(p.classes), kind="stable")[:_MAX_CURVES].tolist()
    if positive_label or isinstance(p.head, TwoClasses):
        drawn = [labels.index(positive_label or labels[1])]
    cells, counts = np.unique(np.stack([p.classes, p.chosen], 1), axis=0, return_counts=True)
    return Plots(
        roc={
            labels[k]: _roc(p.scores(k), p.classes == k)
            for k in drawn
            if 0 < (p.classes == k).mean() < 1
        },
        calibration=_calibration([p]),
        confusion=[
            (*cell, count) for cell, count in zip(cells.tolist(), counts.tolist(), strict=True)
        ],
    )


def _of_categories(by_label: dict[str, Predictions]) -> Plots:
    mixed = {label: p for label, p in by_label.items() if 0 < p.classes.sum() < len(p.classes)}
    drawn = sorted(mixed, key=lambda label: -mixed[label].classes.sum())[:_MAX_CURVES]
    roc = {label: _roc(mixed[label].scores(1), mixed[label].classes == 1) for label in drawn}
    return Plots(roc=roc, calibration=_calibration(list(by_label.values())))


def _calibration(parts: list[Predictions]) -> list[CalibrationBin]:
    bins = np.concatenate([p.confidence_bins for p in parts])
    confidence = np.concatenate([p.confidence for p in parts])
    is_right = np.concatenate([p.chosen == p.classes for p in parts])
    return [
        CalibrationBin(
            confidence=confidence[rows].mean(), accuracy=is_right[rows].mean(), num_rows=rows.sum()
        )
        for rows in (bins == at for at in np.unique(bins))
    ]


def _roc(scores: Array, positive: np.ndarray) -> list[Point]:
    order = np.argsort(-scores)
    ends = np.flatnonzero(np.diff(scores[order], append=-np.inf))  # ties move together
    ends = ends[[*spread(len(ends) - 1, _MAX_POINTS), -1]]
    rates = [np.cumsum(side[order])[ends] / side.sum() for side in (~positive, positive)]
    return [(0, 0), *zip(*np.round(rates, 4).tolist(), strict=True)]
