"""One sequence of a generation, as a probe reads it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, overload

import torch
from torch import Tensor

from probeserve.local.prompts import Prompt
from probeserve.probes.probe import Probe
from probeserve.probes.running import RunningScore
from probeserve.tokens.vocabulary import Token

_MOST_UNFED = 256  # tokens


class _PooledTokens(Sequence[Token]):
    """The pooled tokens. A generated one gets its offsets only if a peak asks for them."""

    def __init__(self, prompt: Prompt, tokenizer: Any) -> None:
        self._prompt, self._tokenizer = prompt, tokenizer
        self._of_prompt = list(prompt.pooled.values())
        self.reply: list[int] = []  # ids
        self.num_skipped = 0  # at the start of the reply

    def __len__(self) -> int:
        return len(self._of_prompt) + len(self.reply) - self.num_skipped

    @overload
    def __getitem__(self, at: int) -> Token: ...
    @overload
    def __getitem__(self, at: slice) -> list[Token]: ...
    def __getitem__(self, at: int | slice) -> Token | list[Token]:
        if isinstance(at, slice):
            return [self[one] for one in range(len(self))[at]]
        if at < len(self._of_prompt):
            return self._of_prompt[at]
        place = at - len(self._of_prompt) + self.num_skipped
        start, end = self._offset(place), self._offset(place + 1)
        return Token(self.reply[place], start, end, self._prompt.reply)

    def _offset(self, place: int) -> int:
        written = self._tokenizer.decode(self.reply[:place], clean_up_tokenization_spaces=False)
        return len(self._prompt.opening) + len(written)


class WatchedSequence:
    def __init__(self, probe: Probe, prompt: Prompt, hidden: Tensor, tokenizer: Any) -> None:
        """`hidden` [T, D] is the prompt's, without padding."""
        self._prompt, self._tokenizer, self._like = prompt, tokenizer, probe.form.center
        self._tokens = _PooledTokens(prompt, tokenizer)
        self._running = RunningScore(probe, self._tokens, explains=False, per_message=False)
        self._unfed = [hidden[list(prompt.pooled)]] if prompt.pooled else []
        self._blanks: list[Tensor] = []
        self._has_begun = bool(prompt.opening.strip())
        self.length, self.has_ended = len(hidden), False

    def add(self, token: int, hidden: Tensor) -> None:
        """A generated token of text, with its activations [1, D]."""
        self.length += 1
        if not self._prompt.pools_reply:
            return
        self._tokens.reply.append(token)
        # The space around a message is never pooled, and only later text shows it to be inside.
        is_blank = self._prompt.reply is not None and _is_blank(self._tokenizer, token)
        if not is_blank:
            self._unfed += [*self._blanks, hidden]
            self._blanks, self._has_begun = [], True
        elif self._has_begun:
            self._blanks.append(hidden)
        else:
            self._tokens.num_skipped += 1
        if len(self._unfed) >= _MOST_UNFED:
            self.running_score()

    def running_score(self) -> RunningScore:
        """With all that has been added."""
        if self._unfed:
            unfed = self._unfed[0] if len(self._unfed) == 1 else torch.cat(self._unfed)
            self._running.feed(unfed.to(self._like))
            self._unfed = []
        return self._running


def in_fp32(probe: Probe) -> torch.autocast:
    """The caller's autocast is for the model."""
    return torch.autocast(probe.form.center.device.type, enabled=False)


@lru_cache(4096)  # every watch asks about the same token
def _is_blank(tokenizer: Any, token: int) -> bool:
    return not tokenizer.decode([token]).strip()
