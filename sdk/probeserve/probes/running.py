"""One probe's way through one text, a window at a time. Only an explanation keeps activations."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from copy import copy
from itertools import groupby
from typing import NamedTuple, cast

import torch
from torch import Tensor

from probeserve.probes.doubts import doubts_of
from probeserve.probes.explanations import explain
from probeserve.probes.forms.base import State
from probeserve.probes.heads.base import Side
from probeserve.probes.peaks import Strongest, peak_of
from probeserve.probes.probe import Probe
from probeserve.tokens.vocabulary import Token
from probeserve.types import Explanation, MessageScores, Notice, Peak, Prediction, Scores


class Snapshot(NamedTuple):
    """Where a running score stands. It holds nothing of the text but the probe's state."""

    state: State | None  # None before its first token
    by_message: dict[int, State] | None
    strongest: Strongest
    num_damped: Tensor | int
    early: tuple[State, ...]


class Running(ABC):
    """What reads a text for one probe."""

    probe: Probe

    @property
    def needs_tokens(self) -> bool:
        """If not, the one vector that its form reads will do for the whole text."""
        return True

    @abstractmethod
    def feed(self, activations: Tensor) -> None: ...

    @abstractmethod
    def snapshot(self) -> Snapshot: ...

    @abstractmethod
    def restore(self, *snapshots: Snapshot) -> None:
        """Taken in order by this probe, with these options, of the same first tokens."""

    @abstractmethod
    def prediction(self) -> Prediction: ...

    @abstractmethod
    def doubts(self) -> list[Notice]: ...


class RunningScore(Running):
    def __init__(
        self, probe: Probe, tokens: Sequence[Token], explains: bool, per_message: bool
    ) -> None:
        """`tokens` are the pooled ones, whose activations will come to `feed` in order."""
        self.probe, self._form, self._head, self._tokens = probe, probe.form, probe.head, tokens
        self._state: State | None = None
        self._kept: list[Tensor] | None = [] if explains else None
        self._explanations: dict[Side, Explanation] = {}
        has_messages = per_message and tokens[0].message is not None
        self._by_message: dict[int, State] | None = {} if has_messages else None

        positive = probe.card["positive_label"]
        self._side = None if positive is None else probe.head.side_of(positive)
        self._follows_peaks = probe.card.get("purpose") == "monitor"
        self._strongest: Strongest = {}
        self._num_damped: Tensor | int = 0  # stays on the device until it is asked for
        self._early: tuple[State, ...] = ()

    @property
    def needs_tokens(self) -> bool:
        gives_details = self._kept is not None or self._by_message is not None
        return gives_details or self._follows_peaks or self._form.reads == "tokens"

    def feed(self, activations: Tensor) -> None:
        activations, num_damped = self.probe.damped(activations)
        self._num_damped = self._num_damped + num_damped
        start = self._state.num_tokens if self._state else 0
        self._early += tuple(self._early_states(activations, start))
        self._state = self._form.update(self._state, activations)
        if self._by_message is not None:
            self._feed_messages(self._by_message, activations, start)
        if self._follows_peaks:
            sides = self._head.sought(self._side or Side(0))
            self._form.follow_peaks(self._strongest, sides, activations, start)
        if self._kept is not None:
            self._kept.append(activations)
            if self._state.num_tokens == len(self._tokens):
                whole, outputs = torch.cat(self._kept), self._form.read(self._state)
                sides = self._head.sought(self._winner(outputs))
                self._explanations = explain(self.probe, whole, sides, self._tokens)
                self._kept = None

    def snapshot(self) -> Snapshot:
        copies = copy(self._by_message), copy(self._strongest)
        return Snapshot(self._state, *copies, self._num_damped, self._early)

    def restore(self, *snapshots: Snapshot) -> None:
        snapshot = snapshots[-1]
        self._state, self._strongest = snapshot.state, copy(snapshot.strongest)
        if self._by_message is not None:
            for one in snapshots:
                self._by_message |= one.by_message or {}
        self._num_damped, self._early = snapshot.num_damped, snapshot.early

    def scores(self) -> Scores | None:
        """Quicker than a prediction. None until something has been fed."""
        return self.probe.scores(self._form.read(self._state).tolist()) if self._state else None

    def prediction(self) -> Prediction:
        assert self._state is not None
        outputs = self._form.read(self._state)
        prediction = self.probe.predict(outputs.tolist())
        winner, peaks = self._winner(outputs), {}
        for side in self._head.sought(self._side or winner):
            if run := self._form.peak(self._state, self._strongest, side):
                peaks[side] = peak_of(run, self._tokens)
        if peaks:
            prediction["peak"] = peaks[self._side or winner]
        if self._by_message is not None:
            prediction["messages"] = self._messages(self._by_message, outputs, peaks)
        if self._explanations:
            prediction["explanation"] = self._explanations[winner]
        return self._head.with_details(prediction, peaks, self._explanations)

    def doubts(self) -> list[Notice]:
        if not self._state:
            return []
        return list(doubts_of(self.probe, self._state, int(self._num_damped), self._early))

    def _early_states(self, activations: Tensor, start: int) -> Iterator[State]:
        """At each end of a message among the form's unsettled tokens."""
        end = min(start + len(activations), self._form.num_unsettled + 1)
        for at in range(max(start, 1), end):
            if self._tokens[at].message == self._tokens[at - 1].message:
                continue
            if at > start:
                yield self._form.update(self._state, activations[: at - start])
            elif self._state:
                yield self._state

    def _winner(self, outputs: Tensor) -> Side:
        return self._head.winner(outputs.tolist(), self.probe.thresholds)

    def _feed_messages(self, states: dict[int, State], activations: Tensor, start: int) -> None:
        owners = (token.message or 0 for token in self._tokens[start : start + len(activations)])
        sizes = [(message, len(list(alike))) for message, alike in groupby(owners)]
        parts = activations.split([size for _, size in sizes])
        for (message, _), part in zip(sizes, parts, strict=True):
            states[message] = self._form.update(states.get(message), part)

    def _messages(
        self, states: dict[int, State], whole: Tensor, peaks: dict[Side, Peak]
    ) -> list[MessageScores]:
        """Each message's own tokens, pooled alone, as the model read them in their context."""
        messages = sorted(states)
        outputs = torch.stack([self._form.read(states[message]) for message in messages])
        rows = {side: messages.index(peak["message"]) for side, peak in peaks.items()}
        outputs = self._form.align_messages(outputs, whole, rows, self._head)
        pairs = zip(messages, outputs.tolist(), strict=True)
        return [cast(MessageScores, {"message": at, **self.probe.scores(own)}) for at, own in pairs]


class PiecewiseScore(RunningScore):
    """For one window that comes in pieces. A monitor's peak may cross them, so it keeps them."""

    def __init__(self, probe: Probe, tokens: Sequence[Token]) -> None:
        super().__init__(probe, tokens, explains=False, per_message=False)
        self._keeps_pieces = self._follows_peaks and probe.form.explains and not probe.form.signs
        self._follows_peaks = False
        self._pieces: list[Tensor] = []

    def feed(self, activations: Tensor) -> None:
        super().feed(activations)
        if self._keeps_pieces:
            self._pieces.append(activations)

    def prediction(self) -> Prediction:
        if self._pieces:
            whole, self._strongest = self.probe.damped(torch.cat(self._pieces)).tokens, {}
            sides = self._head.sought(self._side or Side(0))
            self._form.follow_peaks(self._strongest, sides, whole, 0)
        return super().prediction()
