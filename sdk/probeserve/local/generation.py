"""One call's sequences, scored by one probe as the call is recorded."""

from collections.abc import Callable
from typing import Any

import torch

from probeserve.errors import InvalidInput
from probeserve.local.prompts import Prompt
from probeserve.local.recording import CapturedPass, Choice, Ids, Recording
from probeserve.local.sequences import WatchedSequence, in_fp32
from probeserve.probes.probe import Probe
from probeserve.types import Notice, Prediction


class Generation:
    def __init__(
        self,
        probe: Probe,
        tokenizer: Any,
        read_prompts: Callable[[Ids], list[Prompt]],
        ends: set[int],
        controls: set[int],
    ) -> None:
        self._probe, self._tokenizer, self._read_prompts = probe, tokenizer, read_prompts
        self._ends, self._controls = ends, controls
        self._sequences: list[WatchedSequence] = []
        self._prompts: list[Prompt] = []
        self._failures: list[Prediction] = []  # in place of the sequences
        self._stopped_at: dict[int, int] = {}  # by sequence, the position of its last token
        self.width = 0  # the positions that have been scored
        self.choice: Choice | None = None

    @property
    def stopped(self) -> list[bool]:
        return [row in self._stopped_at for row in range(len(self._sequences or self._failures))]

    @property
    def predictions(self) -> list[Prediction]:
        nothing = InvalidInput("no_tokens", "this sequence has nothing to pool yet")
        running = [sequence.running_score() for sequence in self._sequences]
        found = [r.prediction() if r.scores() else self._probe.failed(nothing) for r in running]
        return list(map(Prompt.as_sent, self._prompts, found)) or self._failures

    @property
    def doubts(self) -> list[list[Notice]]:
        return [sequence.running_score().doubts() for sequence in self._sequences]

    @property
    def longest(self) -> int:
        return max((sequence.length for sequence in self._sequences), default=0)

    def catch_up(self, recording: Recording) -> None:
        """A prompt that cannot be read raises its error once, and keeps its place."""
        if self._failures or not recording.has_prompt:
            return
        if not self._sequences:
            try:
                self._begin(recording)
            except InvalidInput as error:
                self._failures = [self._probe.failed(error)] * recording.num_sequences
                raise
        for step in recording.steps[self.width - recording.prompt_width :]:
            self._step(step)

    def stop_the_flagged(self) -> None:
        for row, sequence in enumerate(self._sequences):
            if not (sequence.has_ended or row in self._stopped_at):
                scores = sequence.running_score().scores()
                if scores and scores["flagged"]:
                    self._stopped_at[row] = self.width

    def finish(self, read_last: Callable[[Choice], CapturedPass]) -> None:
        """Afterwards it holds no cache and no activations."""
        choice, self.choice = self.choice, None
        last = read_last(choice) if choice and self._has_unread_text(choice) else None
        with in_fp32(self._probe):
            if last:
                self._step(last)
            for sequence in self._sequences:
                sequence.running_score()

    def _has_unread_text(self, choice: Choice) -> bool:
        is_unread = choice.position == self.width
        return is_unread and any(self._is_text(*pair) for pair in enumerate(choice.tokens))

    def _begin(self, recording: Recording) -> None:
        hidden = torch.cat([part.joined(self._probe.layers) for part in recording.prompt], 1)
        count, width = hidden.shape[:2]
        mask = torch.ones(count, width) if recording.mask is None else recording.mask
        places = [row.nonzero()[:, 0].tolist() for row in mask]  # those that are not padding
        padded = [[i for part in recording.prompt for i in part.ids[row]] for row in range(count)]
        ids = [[row[at] for at in own] for row, own in zip(padded, places, strict=True)]
        prompts = self._read_prompts(ids)
        self._sequences = [
            WatchedSequence(self._probe, prompt, hidden[row, places[row]], self._tokenizer)
            for row, prompt in enumerate(prompts)
        ]
        self._prompts, self.width = prompts, width

    def _step(self, read: CapturedPass) -> None:
        hidden = read.joined(self._probe.layers)
        for row, (sequence, (token,)) in enumerate(zip(self._sequences, read.ids, strict=True)):
            if self._is_text(row, token):
                sequence.add(token, hidden[row])
            sequence.has_ended |= token in self._ends
        self.width += 1

    def _is_text(self, row: int, token: int) -> bool:
        """Of the next token. A sequence that has ended or was stopped gets padding."""
        is_past_its_stop = self.width > self._stopped_at.get(row, self.width)
        is_over = self._sequences[row].has_ended or is_past_its_stop
        return not (is_over or token in self._controls or token in self._ends)
