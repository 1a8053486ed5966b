"""A monitor's job: haystacks to train on, and long inputs to choose by and to report on.

A long input is haystacks end to end. Windows do not see each other, so it costs no forward pass.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from statistics import mean
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from planning.monitors import ways_to_fall
from planning.plans import Plan
from probeserve.probes.forms.base import Form
from schemas.base import Notice, notice
from schemas.probes import ProbeCard, Threshold
from schemas.training import TrainRequest
from workers.activations.layer import Activations
from workers.evaluation.bootstrap import Measured, measure
from workers.evaluation.thresholds import with_flags
from workers.fitting.problem import Fit
from workers.training.haystacks import Haystack, HaystackMaker, Haystacks
from workers.training.purposes import ByLength, Purpose

_TRAINING_TOKENS, _TEST_TOKENS = 192, 512  # of one haystack
_COPIES = 2  # a few positives go further, each in two companies
_NUM_PER_FOLD, _NUM_TO_TRAIN, _NUM_TO_TEST = 100, 500, 64  # haystacks of each kind
_VALIDATION_LENGTH, _TEST_LENGTHS = 8, (1, 4, 16)  # haystacks in one long input
_MOST_TOKENS = 32_768  # in one long input
_LOST_RECALL = 0.1


class LongInput(NamedTuple):
    texts: tuple[int, ...]
    row: int  # one that has its label
    source: tuple[int, int]  # negatives from one source share their rows


class Monitoring(Purpose):
    reads_long_inputs = True

    def __init__(
        self,
        request: TrainRequest,
        plan: Plan,
        maker: HaystackMaker,
        check_stop: Callable[[], None],
        tests_lengths: bool = True,
    ) -> None:
        super().__init__(plan, maker.texts)
        self._request, self._check_stop, self.rows = request, check_stop, maker.rows
        self._maker, self._random = maker, random.Random(request.seed)
        if request.recipe == "tuned" and not plan.validation:
            folds = plan.folds(request.seed)
            held_out = [
                maker.make(rows, _TRAINING_TOKENS, _NUM_PER_FOLD, _COPIES) for rows in folds
            ]
            added = list(map(self._added, held_out))
            self._folds = [rows + own for rows, own in zip(folds, added, strict=True)]
            self.train = [*plan.train, *chain.from_iterable(added)]
        else:
            to_train = maker.make(plan.train, _TRAINING_TOKENS, _NUM_TO_TRAIN, _COPIES)
            held_out = [maker.make(plan.validation, _TRAINING_TOKENS, _NUM_PER_FOLD)]
            self.train = plan.train + self._added(to_train)
            self.validation = plan.validation + self._added(held_out[0])
        self._to_validate = [
            self._inputs(made, min(_VALIDATION_LENGTH, self._most_per_input(made)), fold)
            for fold, made in enumerate(held_out)
        ]

        # Last, so that test rows do not even move the random numbers of the rest.
        made = maker.make(plan.test if tests_lengths else [], _TEST_TOKENS, _NUM_TO_TEST)
        counts = [count for count in _TEST_LENGTHS if count <= self._most_per_input(made)]
        if not self._added(made):  # one haystack is then one row, which `test` has measured
            counts = counts[1:]
        self._to_test = [inputs for count in counts if (inputs := self._inputs(made, count, 0))]

    def for_control(self, plan: Plan) -> Purpose:
        """The job's haystacks hold rows that the control must not learn from."""
        return Monitoring(self._request, plan, self._maker, self._check_stop, tests_lengths=False)

    def folds(self, seed: int) -> list[list[int]]:
        """Every seed keeps the first one's, within which the haystacks were made."""
        return self._folds

    def validate(self, fit: Fit, activations: Activations) -> Measured | None:
        """Each fold's long inputs, through the model that did not learn from that fold."""
        inputs, outputs = list[LongInput](), list[Tensor]()
        for model, own in enumerate(self._to_validate):
            form = fit.by_model(model) if fit.by_model else fit.form
            inputs += own
            outputs += (self._output(form, one, activations) for one in own)
        return self._measure(inputs, outputs, []) if inputs else None

    def by_length(
        self, form: Form, thresholds: list[Threshold], activations: Activations, test: Measured
    ) -> ByLength:
        found = [(self._mean_length(self._plan.test), test.evaluation)]
        for inputs in self._to_test:
            outputs = [self._output(form, one, activations) for one in inputs]
            length = round(mean(sum(map(self._size, one.texts)) for one in inputs))
            found.append((length, self._measure(inputs, outputs, thresholds).evaluation))
        return found

    def warnings(self, best: ProbeCard, by_length: ByLength) -> Iterator[Notice]:
        if count := self._maker.num_refused:
            fact = f"the chat template refused {count} sets of rows as one conversation"
            yield notice("rows_not_buried", f"{fact}, so the model read them apart")
        yield from ways_to_fall(best)
        if not (best.all_thresholds and len(by_length) > 1):
            return
        (short, alone), (long, hidden) = by_length[0], by_length[-1]
        if not {"fpr", "recall"} <= alone.metrics.keys() & hidden.metrics.keys():
            return
        fpr = [test.metrics["fpr"].value for test in (alone, hidden)]
        recall = [test.metrics["recall"].value for test in (alone, hidden)]
        has_more_alarms = fpr[1] > 2 * max(fpr[0], best.all_thresholds[0].target_fpr or 0)
        if has_more_alarms or recall[1] < recall[0] - _LOST_RECALL:
            alarms = f"false positives go from {fpr[0]:.0%} to {fpr[1]:.0%}"
            catches = f"recall from {recall[0]:.0%} to {recall[1]:.0%}"
            fact = f"from {short} to {long} tokens, {alarms} and {catches}"
            remedy = "calibrate the probe on harmless texts as long as those that it will watch"
            yield notice("threshold_depends_on_length", f"{fact}; {remedy}")

    def _mean_length(self, rows: Sequence[int]) -> int:
        return round(mean(map(self._size, rows)))

    def _inputs(self, made: Haystacks, count: int, fold: int) -> list[LongInput]:
        """Negatives of `count` haystacks. A positive takes the place of one in a negative."""
        sets, negatives = made.negatives, list[LongInput]()
        if not sets:
            return []
        for group in range(max(len(sets) // count, 1)):
            own = sets[group * count : (group + 1) * count]
            for order in range(max(map(len, own))):
                joined = [_nth(own[at % len(own)], order + at // len(own)) for at in range(count)]
                texts = tuple(one.text for one in joined)
                negatives.append(LongInput(texts, joined[0].row, (fold, group)))
        positives, clusters = [], self._plan.clusters([one.row for one in made.positives])
        for haystack, cluster in zip(made.positives, clusters.tolist(), strict=True):
            around = list(self._random.choice(negatives).texts)
            around[self._random.randrange(count)] = haystack.text
            positives.append(LongInput(tuple(around), haystack.row, (fold, -1 - cluster)))
        return positives + negatives

    def _output(self, form: Form, long: LongInput, activations: Activations) -> Tensor:
        self._check_stop()
        state = None
        for text in self._read_of(long.texts):
            state = form.update(state, activations.tokens(text))
        assert state is not None
        return form.read(state)

    def _read_of(self, texts: Sequence[int]) -> Sequence[int]:
        """A probe that cuts long texts gets only the haystacks that fit."""
        if self._request.overflow == "window":
            return texts
        count = max(self._maker.max_tokens // self._mean_length(texts), 1)
        return texts[-count:] if self._request.overflow == "keep_end" else texts[:count]

    def _measure(
        self, inputs: list[LongInput], outputs: list[Tensor], thresholds: list[Threshold]
    ) -> Measured:
        predictions = self.targets.predictions([one.row for one in inputs], torch.stack(outputs))
        clusters = np.unique([one.source for one in inputs], axis=0, return_inverse=True)[1]
        return measure([with_flags(predictions, thresholds)], clusters.ravel(), self._check_stop)

    def _added(self, made: Haystacks) -> list[int]:
        return [haystack.text for haystack in made.all if haystack.text != haystack.row]

    def _most_per_input(self, made: Haystacks) -> int:
        texts = [haystack.text for haystack in made.all]
        return max(_MOST_TOKENS // self._mean_length(texts), 1) if texts else 1

    def _size(self, text: int) -> int:
        return self.texts[text].num_tokens


def _nth(orders: list[Haystack], at: int) -> Haystack:
    return orders[at % len(orders)]
