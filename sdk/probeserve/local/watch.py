"""What `probe.watch` gives: scores from the passes that the model makes as it generates."""

import threading
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, Self

import torch
from torch import Tensor
from transformers import StoppingCriteria

from probeserve.errors import InvalidInput
from probeserve.local.calls import refusal
from probeserve.local.generation import Generation
from probeserve.local.ownership import Block
from probeserve.local.prompts import GivenPrompts, Prompt, Prompts
from probeserve.local.recording import Ids, Recording
from probeserve.local.sequences import beyond_one_window
from probeserve.local.tap import Tap
from probeserve.notices import Summary, warn, warn_of
from probeserve.probes.probe import Probe
from probeserve.tokens.encoding import Encoder
from probeserve.types import Content, Prediction

_LIST_IT = "list the watch in the stopping_criteria of its own call"


class Watch(StoppingCriteria):  # type: ignore[misc]
    def __init__(
        self,
        probe: Probe,
        model: Any,
        tokenizer: Any,
        encoder: Encoder,
        reader: Prompts,
        prompts: Sequence[Content] | None,
        stop: bool,
        check_every: int,
    ) -> None:
        self._probe, self._model, self._tokenizer = probe, model, tokenizer
        self._prompts, self._contents = reader, prompts
        self._stops = stop and bool(probe.thresholds)
        self._check_every = check_every
        ends = getattr(getattr(model, "generation_config", None), "eos_token_id", None)
        self._ends = {tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])}
        self._controls = encoder.control_ids
        self._hooks = ExitStack()
        self._tap: Tap | None = None  # while the block is open
        self._block: Block | None = None
        self._lock = threading.RLock()  # another thread may read while a streamer's generates
        self._clear()

    def _clear(self) -> None:
        self._generations: list[Generation] = []  # in the order that the calls began
        self._unfinished: dict[Recording, Generation] = {}
        self._guessed: tuple[Recording, Generation] | None = None
        self._given = GivenPrompts(self._contents)
        self._num_prompts = 0

    def __enter__(self) -> Self:
        with self._lock:
            if self._tap:
                raise InvalidInput("invalid_request", "this watch is already open; make another")
            self._clear()
            self._block = Block(self, self._probe.layers, self._follow)
            self._tap = self._hooks.enter_context(Tap.serving(self._model, self._block))
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        with self._lock, self._hooks:
            assert self._block
            self._block.is_open = False
            try:
                if error_type is None:
                    self._finish_all(self._block)
            finally:
                self._tap = None
                for generation in self._unfinished.values():
                    generation.choice = None  # which holds the call's cache

    def __call__(self, input_ids: Tensor, scores: object = None, **_: object) -> Any:
        """For `stopping_criteria`: which of this call's sequences have been flagged."""
        with self._lock:
            recording = self._tap and self._block and self._tap.claim(self._block)
            if not recording or not (generation := self._unfinished.get(recording)):
                reason = f"use a watch inside its `with` block, on its own model, and {_LIST_IT}"
                raise InvalidInput("invalid_request", reason)
            generation.choice = recording.choice_in(input_ids)
            generation.catch_up(recording)
            if self._stops and generation.width % self._check_every == 0:
                generation.stop_the_flagged()
            return torch.tensor(generation.stopped, device=input_ids.device)

    @property
    def stopped(self) -> list[bool]:
        """For each sequence of each call, whether this watch stopped it."""
        with self._lock:
            return [one for generation in self._caught_up() for one in generation.stopped]

    @property
    def predictions(self) -> list[Prediction]:
        """For each sequence of each call. Inside the block they may lack the token chosen last."""
        with self._lock:
            return [one for generation in self._caught_up() for one in generation.predictions]

    def _follow(self, recording: Recording) -> None:
        """One of its own calls has begun."""
        with self._lock:
            if not self._tap:
                return
            prefill = recording.extends and recording.extends()
            if prefill and prefill in self._unfinished:
                self._generations.remove(self._unfinished.pop(prefill))
                self._num_prompts -= prefill.num_prompts
            for earlier in [one for one in self._unfinished if one.is_over]:
                self._finish(earlier)
            self._unfinished[recording] = self._generation_for(recording)
            self._generations.append(self._unfinished[recording])
            self._num_prompts += recording.num_prompts

    def _generation_for(self, recording: Recording) -> Generation:
        read = partial(self._read_prompts, self._num_prompts, recording.call.repeats)
        return Generation(self._probe, self._tokenizer, read, self._ends, self._controls)

    def _read_prompts(self, num_before: int, repeats: int, rows: Ids) -> list[Prompt]:
        prompts = list(map(self._prompts.read, rows, self._given.of(rows, num_before, repeats)))
        for prompt in prompts:
            may_be_the_models = prompt.reply is None  # a text that goes on from an earlier call
            expected = {"prompt_respelled"} if may_be_the_models else set()
            warn_of(notice for notice in prompt.warnings if notice["code"] not in expected)
        return prompts

    def _caught_up(self) -> list[Generation]:
        for recording, generation in self._unfinished.items():
            generation.catch_up(recording)
        return self._generations or self._guess()

    def _guess(self) -> list[Generation]:
        """With no call of its own, the only call that began during the block, if there is one."""
        if not (self._block and self._block.num_unowned):
            return []
        recording, is_alone = self._block.unowned, self._block.num_unowned == 1
        if not (recording and is_alone) or recording.error:
            why = recording.error if recording and is_alone else "any of several may be its own"
            warn("call_unknown", f"the watch follows no other thread's call: {why}; {_LIST_IT}")
            return []
        warn("call_guessed", f"the watch took the only call of another thread; {_LIST_IT}")
        if not self._guessed or self._guessed[0] is not recording:
            self._guessed = recording, self._generation_for(recording)
        with suppress(InvalidInput):  # its predictions give the error
            self._guessed[1].catch_up(recording)
        return [self._guessed[1]]

    def _finish(self, recording: Recording) -> None:
        assert self._tap
        generation, tap = self._unfinished.pop(recording), self._tap
        generation.catch_up(recording)
        generation.finish(partial(tap.read_last, recording))

    def _finish_all(self, block: Block) -> None:
        if block.saw_continuous_batching and not self._generations:
            raise refusal("continuous batching, which mixes many sequences in one row")
        for recording in list(self._unfinished):
            self._finish(recording)
        by_sequence = (own for generation in self._generations for own in generation.doubts)
        warn_of(Summary("predictions[{}]".format, by_sequence))
        longest = max((one.longest for one in self._generations), default=0)
        warn_of(beyond_one_window(self._probe, longest))
