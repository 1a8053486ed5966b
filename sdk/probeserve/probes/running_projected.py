"""One probe's way through one text, from its projected tokens."""

import math
from collections.abc import Sequence
from operator import add

import numpy as np
import torch
from torch import Tensor

from probeserve.probes.doubts import lasting_doubts
from probeserve.probes.heads.base import Side
from probeserve.probes.peaks import TokenRun, peak_of, strongest_run
from probeserve.probes.pools import Array, Row
from probeserve.probes.probe import Probe
from probeserve.tokens.vocabulary import Token
from probeserve.types import Notice, Prediction, Scores

_MOST_ROWS = 512  # at once, since a rolling pool holds a copy of each row for each run


class ProjectedScore:
    """Its peaks are the same however the text was cut into pieces."""

    def __init__(self, probe: Probe, tokens: Sequence[Token]) -> None:
        """`tokens` are the pooled ones, whose rows will come in order."""
        self._probe, self._head, self._tokens = probe, probe.head, tokens
        self._pool, self._bias = probe.form.new_pool(), probe.form.bias.tolist()
        self.width = self._pool.width + 1
        self._count = self._num_damped = 0
        self._is_finite = True
        self.outputs: list[float] = []

        positive = probe.card["positive_label"]
        self._side = None if positive is None else probe.head.side_of(positive)
        self._has_peaks = probe.card.get("purpose") == "monitor" and probe.form.explains
        needs_rows = self._has_peaks and not self._pool.keeps_peaks
        self._kept: list[Array] | None = [] if needs_rows else None

    def feed(self, activations: Tensor) -> None:
        self.feed_projected(self._probe.project(activations).numpy(force=True))

    def feed_projected(self, rows: Array) -> None:
        """As `Probe.project` gives them."""
        first, self._count = self._count, self._count + len(rows)
        self._is_finite = self._is_finite and bool(np.isfinite(rows).all())
        if not self._is_finite:
            self.outputs = [math.nan]
            return
        self._num_damped += int(np.count_nonzero(rows[:, -1]))
        rows = rows[:, :-1].astype(np.float64)
        for at in range(0, len(rows), _MOST_ROWS):
            self._pool.feed(rows[at : at + _MOST_ROWS], first + at)
        if self._kept is not None:
            self._kept.append(rows)
        self.outputs = list(map(add, self._pool.read(), self._bias))

    def step(self, row: Row) -> None:
        """As `feed_projected`, for one row."""
        if self._kept is not None or not (self._is_finite and math.isfinite(sum(row))):
            return self.feed_projected(np.array([row]))
        self._pool.step(row[:-1], self._count)
        self._count, self._num_damped = self._count + 1, self._num_damped + int(row[-1])
        self.outputs = list(map(add, self._pool.read(), self._bias))
        return None

    def scores(self) -> Scores | None:
        """Quicker than a prediction. None until something has been fed."""
        return self._probe.scores(self.outputs) if self._count else None

    def prediction(self) -> Prediction:
        prediction = self._probe.predict(self.outputs)
        if not self._has_peaks:
            return prediction
        main = self._side or self._head.winner(self.outputs, self._probe.thresholds)
        runs = self._strongest_runs(self._head.sought(main))
        peaks = {side: peak_of(run, self._tokens) for side, run in runs.items()}
        prediction["peak"] = peaks[main]
        return self._head.with_details(prediction, peaks, {})

    @property
    def searches_for_peaks(self) -> bool:
        """If so, a prediction's cost grows with the text."""
        return self._kept is not None

    def doubts(self) -> list[Notice]:
        if not self._count:
            return []
        return list(lasting_doubts(self._probe, self._count, self._num_damped))

    def _strongest_runs(self, sides: list[Side]) -> dict[Side, TokenRun]:
        if self._kept is None:
            return {side: self._pool.peak(side) for side in sides}
        self._kept = [np.concatenate(self._kept)]
        contributions = torch.from_numpy(self._pool.contributions(self._kept[0]))
        return {side: strongest_run(contributions, side, 0)[1] for side in sides}
