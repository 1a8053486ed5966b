"""One probe's way through one text, a window at a time. Only an explanation keeps activations."""

from collections.abc import Sequence
from copy import copy
from itertools import groupby
from typing import NamedTuple

import torch
from torch import Tensor

from probeserve.probes.explanations import explain
from probeserve.probes.forms.base import State
from probeserve.probes.forms.rolling import RollingForm
from probeserve.probes.heads import Categories, Side
from probeserve.probes.peaks import Run, peak_of, strongest_run
from probeserve.probes.probe import Probe
from probeserve.tokens.vocabulary import Token
from probeserve.types import Explanation, MessageScores, Peak, Prediction, Scores


class Snapshot(NamedTuple):
    """Where a reading stands. It holds nothing of the text but what the probe made of it."""

    state: State
    by_message: dict[int, State] | None
    strongest: dict[Side, tuple[float, Run]]


class RunningScore:
    def __init__(
        self, probe: Probe, tokens: Sequence[Token], explains: bool, per_message: bool
    ) -> None:
        """`tokens` are the pooled ones, whose activations will come to `feed` in order."""
        self.probe, self._form, self._tokens = probe, probe.form, tokens
        self._state: State | None = None
        self._kept: list[Tensor] | None = [] if explains else None
        self._explanations: dict[Side, Explanation] = {}
        has_messages = per_message and tokens[0].message is not None
        self._by_message: dict[int, State] | None = {} if has_messages else None

        positive = probe.card["positive_label"]
        self._side = None if positive is None else probe.head.side_of(positive)
        labels = probe.head.labels if isinstance(probe.head, Categories) else []
        self._categories = {label: Side(at) for at, label in enumerate(labels)}
        self._is_monitor = probe.card.get("purpose") == "monitor"
        self._strongest: dict[Side, tuple[float, Run]] = {}

    @property
    def needs_tokens(self) -> bool:
        """If not, the one vector that its form reads will do for the whole text."""
        looks_inside = self._kept is not None or self._by_message is not None or self._is_monitor
        return looks_inside or self._form.reads == "tokens"

    def feed(self, activations: Tensor) -> None:
        start = self._state.num_tokens if self._state else 0
        self._state = self._form.update(self._state, activations)
        if self._by_message is not None:
            self._feed_messages(self._by_message, activations, start)
        if self._is_monitor and self._form.explains and not isinstance(self._form, RollingForm):
            self._follow_peak(activations, start)
        if self._kept is not None:
            self._kept.append(activations)
            if self._state.num_tokens == len(self._tokens):
                whole, outputs = torch.cat(self._kept), self._form.read(self._state)
                sides = list(self._categories.values()) or [self.probe.winner(outputs.tolist())]
                self._explanations = explain(self.probe, whole, sides, self._tokens)
                self._kept = None

    def snapshot(self) -> Snapshot:
        assert self._state is not None
        return Snapshot(self._state, copy(self._by_message), copy(self._strongest))

    def restore(self, snapshot: Snapshot) -> None:
        """Of a reading by this probe, with these options, of the same first tokens."""
        self._state, self._strongest = snapshot.state, copy(snapshot.strongest)
        self._by_message = copy(snapshot.by_message)

    def scores(self) -> Scores | None:
        """Quicker than a prediction. None until something has been fed."""
        return self.probe.scores(self._form.read(self._state).tolist()) if self._state else None

    def prediction(self) -> Prediction:
        assert self._state is not None
        outputs = self._form.read(self._state)
        prediction = self.probe.predict(outputs.tolist())
        winner = self.probe.winner(outputs.tolist())
        peaks = {side: self._peak(self._state, side) for side in self._sought(winner)}
        if peak := peaks.get(winner, next(iter(peaks.values()))):
            prediction["peak"] = peak
            if self._categories:
                passed = {label: peaks[self._categories[label]] for label in prediction["labels"]}
                prediction["peaks"] = {label: own for label, own in passed.items() if own}
        if self._by_message is not None:
            prediction["messages"] = self._messages(self._by_message, outputs, peaks)
        if self._explanations:
            prediction["explanation"] = self._explanations[winner]
            if self._categories:
                by_label = {c: self._explanations[side] for c, side in self._categories.items()}
                prediction["explanations"] = by_label
        return prediction

    def _sought(self, otherwise: Side) -> list[Side]:
        """What a peak is of."""
        return list(self._categories.values()) or [self._side or otherwise]

    def _feed_messages(self, states: dict[int, State], activations: Tensor, start: int) -> None:
        owners = (token.message or 0 for token in self._tokens[start : start + len(activations)])
        stretches = [(message, len(list(alike))) for message, alike in groupby(owners)]
        parts = activations.split([size for _, size in stretches])
        for (message, _), part in zip(stretches, parts, strict=True):
            states[message] = self._form.update(states.get(message), part)

    def _follow_peak(self, activations: Tensor, start: int) -> None:
        contributions = self._form.contributions(activations)
        for side in self._sought(Side(0)):
            strength, run = strongest_run(contributions, side)
            is_stronger = side not in self._strongest or strength > self._strongest[side][0]
            if is_stronger or self._form.reads == "last":
                self._strongest[side] = strength, run._replace(start=start + run.start)

    def _peak(self, state: State, side: Side) -> Peak | None:
        if isinstance(self._form, RollingForm):
            return peak_of(Run(*self._form.strongest_run(state, side.output)), self._tokens)
        found = self._strongest.get(side)
        return peak_of(found[1], self._tokens) if found else None

    def _messages(
        self, states: dict[int, State], whole: Tensor, peaks: dict[Side, Peak | None]
    ) -> list[MessageScores]:
        """Each message's own tokens, pooled alone, as the model read them in their context."""
        messages = sorted(states)
        outputs = torch.stack([self._form.read(states[message]) for message in messages])
        if isinstance(self._form, RollingForm):
            # Runs cross messages, and a short message is no whole run. With this, a conversation
            # scores as its strongest message does.
            outputs = self._form.sign * (self._form.sign * outputs).minimum(self._form.sign * whole)
            for side, peak in peaks.items():
                assert peak is not None
                own = side.output if self._categories else slice(None)
                outputs[messages.index(peak["message"]), own] = whole[own]
        return [
            {"message": message, **self.probe.scores(own)}
            for message, own in zip(messages, outputs.tolist(), strict=True)
        ]
