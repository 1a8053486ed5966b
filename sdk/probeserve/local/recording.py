"""What the model read in one call: the ids, and the activations at the layers that are watched."""

import threading
import weakref
from collections.abc import Iterable
from copy import copy
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor
from transformers.cache_utils import Cache, DynamicLayer, DynamicSlidingWindowLayer

from probeserve.local.calls import Call, refusal
from probeserve.models.network import cache_keyword

Ids = list[list[int]]  # [B, n]


def cache_among(values: Iterable[Any]) -> Cache | None:
    return next((value for value in values if isinstance(value, Cache)), None)


class Inputs(NamedTuple):
    """Of one forward pass."""

    ids: Tensor | None
    mask: Any
    cache: Cache | None
    num_cached: int

    @classmethod
    def of(cls, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Self:
        cache = cache_among(kwargs.values())
        ids = kwargs.get("input_ids", args[0] if args else None)
        num_cached = 0 if cache is None else int(cache.get_seq_length())
        return cls(ids, kwargs.get("attention_mask"), cache, num_cached)

    @property
    def end(self) -> int:
        """The number of positions that the model will have read."""
        return self.num_cached + (0 if self.ids is None else self.ids.shape[-1])


class CapturedPass(NamedTuple):
    """Positions that the model had not read before."""

    ids: Ids
    by_layer: dict[int, Tensor]  # each [B, n, D]

    def joined(self, layers: list[int]) -> Tensor:
        parts = [self.by_layer[layer] for layer in layers]
        return parts[0] if len(parts) == 1 else torch.cat([x.to(parts[0]) for x in parts], -1)


class Choice(NamedTuple):
    """The tokens that the call chose last. `generate` never gives its final ones to the model."""

    tokens: list[int]
    position: int
    cache: Cache | None


class Recording:
    """Its own thread adds to it, and any thread may read it."""

    def __init__(self, call: Call, layers: set[int]) -> None:
        self.call, self.layers = call, layers
        self.thread = threading.current_thread()
        self.error: Exception | None = None  # why the rest of the call is not recorded
        self.is_superseded = False  # its thread has begun another call
        self.extends: weakref.ref[Recording] | None = None  # the prefill that began its prompt
        self.mask: Tensor | None = None  # [B, prompt_width]
        self.prompt_width = self.num_sequences = 0
        self.prompt: list[CapturedPass] = []  # a long one may be read in chunks
        self.steps: list[CapturedPass] = []  # of one token each
        self.last_step: dict[int, CapturedPass] = {}  # by position; a pass that a watch made
        self._ids: Ids = []
        self._cache: weakref.ref[Cache] | None = None
        self._keys: Tensor | None = None  # as the latest pass left them in its cache

    @property
    def width(self) -> int:
        return len(self._ids[-1]) if self._ids else 0

    @property
    def num_prompts(self) -> int:
        return self.num_sequences // self.call.repeats

    @property
    def has_prompt(self) -> bool:
        return 0 < self.prompt_width <= self.width

    @property
    def is_over(self) -> bool:
        return self.is_superseded or not self.thread.is_alive()

    def begin(self, inputs: Inputs, earlier: "Recording | None") -> None:
        """Before the first pass. `earlier` is the call that filled the cache, if it was watched."""
        if self.call.unsupported:
            raise refusal(self.call.unsupported)
        if inputs.ids is None:
            raise refusal("a prompt that is given as inputs_embeds")
        self.num_sequences = len(inputs.ids)
        self.prompt_width = max(self.call.prompt_width, inputs.end)
        self.mask = self._padding_mask(inputs)
        self._ids = [[] for _ in range(self.num_sequences)]
        if inputs.num_cached:
            if not earlier or not earlier._covers(self.num_sequences, inputs.num_cached):
                raise refusal("a cache that was filled outside the block, or copied")
            if not earlier.filled(inputs.cache):
                raise refusal("a cache that was filled outside the block, or reordered")
            self.add(earlier._first(inputs.num_cached, self.layers))
            self.extends = weakref.ref(earlier) if earlier.is_prefill(inputs) else None

    def is_prefill(self, inputs: Inputs) -> bool:
        """Whether this call only put the start of that pass's prompt in a cache."""
        return self.call.is_by_hand and not self.steps and self.width == inputs.num_cached

    def goes_on(self, call: Call, inputs: Inputs) -> bool:
        """Whether the pass is part of this call."""
        return call.config is self.call.config and (not call.is_by_hand or self._is_step(inputs))

    def _is_step(self, inputs: Inputs) -> bool:
        if inputs.ids is None or not self.has_prompt or inputs.end != self.width + 1:
            return False
        if inputs.num_cached:
            is_own = not self.call.is_by_hand or self.filled(inputs.cache)
            return is_own and inputs.ids.shape == (self.num_sequences, 1)
        return bool(inputs.ids[:, :-1].tolist() == self._ids)  # all are sent again

    def expect(self, inputs: Inputs) -> CapturedPass:
        """The pass that is about to run, for the hooks to fill."""
        is_of_prompt = inputs.num_cached == self.width and inputs.end <= self.prompt_width
        if inputs.ids is None or not (is_of_prompt or self._is_step(inputs)):
            raise refusal("a call that runs the model on a second text, or on several new tokens")
        self._cache = None if inputs.cache is None else weakref.ref(inputs.cache)
        return CapturedPass((inputs.ids if is_of_prompt else inputs.ids[:, -1:]).tolist(), {})

    def add(self, captured: CapturedPass) -> None:
        (self.steps if self.has_prompt else self.prompt).append(captured)
        for row, new in zip(self._ids, captured.ids, strict=True):
            row += new

    def note_cache(self, cache: Cache | None) -> None:
        """After a pass."""
        self._keys = _keys_of(cache)

    def filled(self, cache: Cache | None) -> bool:
        """Whether the cache, or the one that it copies, holds this call's tokens in their rows."""
        keys, own = _keys_of(cache), self._keys
        if keys is None or own is None or keys is own:
            return True
        return torch.equal(keys, own[..., : keys.shape[-2], :].to(keys.device))

    def choice_in(self, ids: Tensor) -> Choice:
        """`ids` are what a stopping criterion is given."""
        is_one_longer = ids.shape[1] == self.width + 1 or not self.call.is_by_hand
        if len(ids) != self.num_sequences or not is_one_longer:
            raise refusal("a loop that does not add one token to each sequence after each pass")
        return Choice(ids[:, -1].tolist(), self.width, self._cache and self._cache())

    def inputs_for(self, choice: Choice, model: Any) -> dict[str, Any]:
        """Of a pass that ends with the chosen tokens, and leaves the caller's cache as it is."""
        rows = zip(self._ids, choice.tokens, strict=True)
        ids = torch.tensor([[*row[: choice.position], token] for row, token in rows])
        mask = torch.ones_like(ids := ids.to(model.device))
        if self.mask is not None:
            mask[:, : self.mask.shape[1]] = self.mask
        inputs: dict[str, Any] = {"input_ids": ids, "position_ids": (mask.cumsum(1) - 1).clamp(0)}
        if (cache := _fork(choice.cache, choice.position)) is not None:
            inputs = {name: x[:, -1:] for name, x in inputs.items()}
            inputs[cache_keyword(model)] = cache
        return inputs | {"attention_mask": mask}

    def _padding_mask(self, inputs: Inputs) -> Tensor | None:
        is_plain = inputs.mask is None or (
            isinstance(inputs.mask, Tensor) and inputs.mask.ndim == 2
        )
        mask = inputs.mask if is_plain and self.call.is_by_hand else self.call.mask
        if not is_plain and self.num_sequences > 1:
            if self.call.is_by_hand:
                raise refusal("a batch whose attention mask is not [sequences, tokens]")
            if mask is not None and not mask.all():
                raise refusal("a padded batch with a static cache; use the default cache")
        if mask is not None and not mask[:, -1].all():
            raise refusal("padding on the right; set the tokenizer's padding_side to left")
        return mask

    def _covers(self, num_sequences: int, width: int) -> bool:
        return self.num_sequences == num_sequences and self.width >= width

    def _first(self, width: int, layers: set[int]) -> CapturedPass:
        passes = self.prompt + self.steps
        by_layer = {k: torch.cat([one.by_layer[k] for one in passes], 1)[:, :width] for k in layers}
        return CapturedPass([row[:width] for row in self._ids], by_layer)


def _keys_of(cache: Cache | None) -> Tensor | None:
    """The first block's, which depend only on the tokens and their positions."""
    if cache is None or not cache.layers or cache.offloading:
        return None
    return getattr(cache.layers[0], "keys", None)


def _fork(cache: Cache | None, width: int) -> Cache | None:
    """These kinds of layer replace their tensors as they grow, so a shallow copy is enough."""
    kinds = DynamicLayer, DynamicSlidingWindowLayer
    if cache is None or not all(type(layer) in kinds for layer in cache.layers):
        return None
    fork = copy(cache)
    fork.layers = [copy(layer) for layer in cache.layers]
    return fork if all(layer.get_seq_length() == width for layer in fork.layers) else None
