"""One call's sequences, scored by one probe as the call is recorded."""

from collections.abc import Callable
from typing import Any

import torch

from probeserve.errors import InvalidInput
from probeserve.local.prompts import Prompt
from probeserve.local.recording import CapturedPass, Choice, Ids, Recording
from probeserve.local.sequences import SequenceScore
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
        self._sequences: list[SequenceScore] = []
        self._ended: set[int] = set()
        self._failures: list[Prediction] = []  # in place of the sequences
        self._stopped_at: dict[int, int] = {}  # by sequence, the position of its last token
        self.width = 0  # the positions that have been scored
        self.choice: Choice | None = None

    @property
    def stopped(self) -> list[bool]:
        return [row in self._stopped_at for row in range(len(self._sequences or self._failures))]

    @property
    def predictions(self) -> list[Prediction]:
        return [sequence.prediction for sequence in self._sequences] or self._failures

    @property
    def doubts(self) -> list[list[Notice]]:
        return [sequence.doubts for sequence in self._sequences]

    @property
    def longest(self) -> int:
        return max((sequence.num_tokens for sequence in self._sequences), default=0)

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
            is_over = row in self._ended or row in self._stopped_at
            if not is_over and sequence.flagged:
                self._stopped_at[row] = self.width

    def finish(self, read_last: Callable[[Choice], CapturedPass]) -> None:
        """Afterwards it holds no cache, and only the activations that a peak may need."""
        choice, self.choice = self.choice, None
        last = read_last(choice) if choice and self._has_unread_text(choice) else None
        if last:
            self._step(last)
        for sequence in self._sequences:
            sequence.catch_up()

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
        for row, prompt in enumerate(prompts):
            sequence = SequenceScore(self._probe, prompt, self._tokenizer, self._controls)
            sequence.add_rows(prompt.ids, hidden[row, places[row]])
            self._sequences.append(sequence)
        self.width = width

    def _step(self, read: CapturedPass) -> None:
        hidden = read.joined(self._probe.layers)
        for row, (sequence, (token,)) in enumerate(zip(self._sequences, read.ids, strict=True)):
            if self._is_text(row, token):
                sequence.add_rows([token], hidden[row])
            if token in self._ends:
                self._ended.add(row)
        self.width += 1

    def _is_text(self, row: int, token: int) -> bool:
        """Of the next token. A sequence that has ended or was stopped gets padding."""
        is_past_its_stop = self.width > self._stopped_at.get(row, self.width)
        is_over = row in self._ended or is_past_its_stop
        return not (is_over or token in self._controls or token in self._ends)
