"""What a monitor's job adds: mixes to train on, and long inputs to choose by and to report on.

A long input is some mixes end to end. Windows do not see each other, so it costs no forward pass.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from statistics import mean
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from planning.plans import Plan
from probeserve.probes.forms.base import Form
from schemas.probes import Threshold
from schemas.training import TrainRequest
from workers.activations.layer import Activations
from workers.evaluation.bootstrap import Measured, measure
from workers.evaluation.thresholds import with_flags
from workers.fitting.problem import Fit
from workers.training.mixes import Mix, Mixer, Pool
from workers.training.targets import Targets

_TRAINING_TOKENS, _TEST_TOKENS = 192, 512  # of one mix
_COPIES = 2  # a few positives go further, each in two companies
_MIXES_A_FOLD, _TRAINING_MIXES, _TEST_MIXES = 100, 500, 64  # of each kind
_MIXES_TO_VALIDATE, _MIXES_TO_TEST = 8, (1, 4, 16)  # in one long input
_MOST_TOKENS = 32_768  # in one long input


class LongInput(NamedTuple):
    texts: tuple[int, ...]
    row: int  # one that has its label
    source: tuple[int, int]  # negatives from one source share their rows


class Monitoring:
    def __init__(
        self, request: TrainRequest, plan: Plan, mixer: Mixer, check_stop: Callable[[], None]
    ) -> None:
        self._request, self._plan, self._check_stop = request, plan, check_stop
        self._mixer, self._random = mixer, random.Random(request.seed)
        # Every seed keeps the first one's folds, within which the mixes are made.
        is_crossed = request.recipe == "tuned" and not plan.validation
        folds = plan.folds(request.seed) if is_crossed else []
        held_out = [mixer.pool(rows, _TRAINING_TOKENS, _MIXES_A_FOLD, _COPIES) for rows in folds]
        self.folds = [rows + self._made(pool) for rows, pool in zip(folds, held_out, strict=True)]
        self.train = [text for pool in held_out for text in self._made(pool)]
        self.validation: list[int] = []
        if not is_crossed:
            self.train = self._made(
                mixer.pool(plan.train, _TRAINING_TOKENS, _TRAINING_MIXES, _COPIES)
            )
            held_out = [mixer.pool(plan.validation, _TRAINING_TOKENS, _MIXES_A_FOLD)]
            self.validation = self._made(held_out[0])
        self._to_validate = [
            self._inputs(pool, min(_MIXES_TO_VALIDATE, self._most_mixes(pool)), fold)
            for fold, pool in enumerate(held_out)
        ]

        # Last, so that test rows do not even move the random numbers of the rest.
        pool = mixer.pool(plan.test, _TEST_TOKENS, _TEST_MIXES)
        counts = [count for count in _MIXES_TO_TEST if count <= self._most_mixes(pool)]
        if not self._made(pool):  # one mix is then one row, which `test` has measured
            counts = counts[1:]
        self._to_test = [inputs for count in counts if (inputs := self._inputs(pool, count, 0))]

    @property
    def rows(self) -> list[int]:
        """For each of the job's texts, a row with its label."""
        return self._mixer.rows

    def validate(self, fit: Fit, activations: Activations, targets: Targets) -> Measured | None:
        """Each fold's long inputs, through the model that did not learn from that fold."""
        inputs, outputs = list[LongInput](), list[Tensor]()
        for model, own in enumerate(self._to_validate):
            form = fit.by_model(model) if fit.by_model else fit.form
            inputs += own
            outputs += (self._output(form, one, activations) for one in own)
        return self._measure(inputs, outputs, targets, []) if inputs else None

    def by_length(
        self, form: Form, thresholds: list[Threshold], activations: Activations, targets: Targets
    ) -> Iterator[tuple[int, Measured]]:
        for inputs in self._to_test:
            outputs = [self._output(form, one, activations) for one in inputs]
            length = mean(sum(map(self._size, one.texts)) for one in inputs)
            yield round(length), self._measure(inputs, outputs, targets, thresholds)

    def mean_length(self, rows: Sequence[int]) -> int:
        return round(mean(map(self._size, rows)))

    def _inputs(self, pool: Pool, count: int, fold: int) -> list[LongInput]:
        """Negatives of `count` mixes, and for each positive one of those with a mix replaced."""
        sets, negatives = pool.negatives, list[LongInput]()
        for group in range(max(len(sets) // count, 1) if sets else 0):
            own = sets[group * count : (group + 1) * count]
            for order in range(max(map(len, own))):
                mixes = [_nth(own[at % len(own)], order + at // len(own)) for at in range(count)]
                texts = tuple(mix.text for mix in mixes)
                negatives.append(LongInput(texts, mixes[0].row, (fold, group)))
        positives, clusters = [], self._plan.clusters([mix.row for mix in pool.positives])
        for mix, cluster in zip(pool.positives, clusters.tolist(), strict=True):
            around = list(self._random.choice(negatives).texts)
            around[self._random.randrange(count)] = mix.text
            positives.append(LongInput(tuple(around), mix.row, (fold, -1 - cluster)))
        return positives + negatives

    def _output(self, form: Form, long: LongInput, activations: Activations) -> Tensor:
        self._check_stop()
        state = None
        for text in self._read_of(long.texts):
            state = form.update(state, activations.tokens(text))
        assert state is not None
        return form.read(state)

    def _read_of(self, texts: Sequence[int]) -> Sequence[int]:
        """A probe that cuts long texts gets only the mixes that fit."""
        if self._request.overflow == "window":
            return texts
        count = max(self._mixer.max_tokens // self.mean_length(texts), 1)
        return texts[-count:] if self._request.overflow == "keep_end" else texts[:count]

    def _measure(
        self,
        inputs: list[LongInput],
        outputs: list[Tensor],
        targets: Targets,
        thresholds: list[Threshold],
    ) -> Measured:
        predictions = targets.predictions([one.row for one in inputs], torch.stack(outputs))
        clusters = np.unique([one.source for one in inputs], axis=0, return_inverse=True)[1]
        return measure([with_flags(predictions, thresholds)], clusters.ravel(), self._check_stop)

    def _made(self, pool: Pool) -> list[int]:
        return [mix.text for mix in pool.mixes if mix.text != mix.row]

    def _most_mixes(self, pool: Pool) -> int:
        texts = [mix.text for mix in pool.mixes]
        return max(_MOST_TOKENS // self.mean_length(texts), 1) if texts else 1

    def _size(self, text: int) -> int:
        return self._mixer.texts[text].num_tokens


def _nth(orders: list[Mix], at: int) -> Mix:
    return orders[at % len(orders)]
