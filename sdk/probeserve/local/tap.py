"""Hooks that collect some layers of the passes that `generate` makes."""

import threading
from contextlib import ExitStack, suppress
from copy import copy
from functools import partial
from typing import Any, ClassVar, NamedTuple, NoReturn
from weakref import WeakSet

import torch
from torch import Tensor
from transformers.cache_utils import Cache, DynamicLayer, DynamicSlidingWindowLayer

from probeserve.errors import InvalidInput
from probeserve.models.hooked import DeepEnough
from probeserve.models.network import cache_keyword, find_blocks, hook_layer, text_stack


class CapturedPass(NamedTuple):
    """Positions that the model has not read before."""

    ids: list[list[int]]  # [B, n]
    hidden: Tensor  # [B, n, layers × D]
    is_first: bool  # of a generation


def refuse(what: str) -> NoReturn:
    reason = f"a watch follows sampling and greedy search, a token at a time, and not {what}"
    raise InvalidInput("decoding_unsupported", reason)


class Tap:
    """It follows the first thread that calls the model, and leaves any other alone."""

    _attached: ClassVar[WeakSet["Tap"]] = WeakSet()

    def __init__(self, model: Any, layers: list[int]) -> None:
        self._model, self._layers = model, layers
        self._by_layer: dict[int, Tensor] = {}  # of the pass under way
        self._blocks = find_blocks(text_stack(model))
        self.passes: list[CapturedPass] = []  # for the watch to take
        self.ids: list[list[int]] = []  # all that has been read
        self.mask: Tensor | None = None  # of the latest pass
        self.thread: int | None = None
        self._cache: Any = None
        self._under_way: tuple[list[list[int]], bool] | None = None

    @property
    def width(self) -> int:
        return len(self.ids[0]) if self.ids else 0

    def attach(self, hooks: ExitStack) -> None:
        hooks.enter_context(self._model.register_forward_pre_hook(self._before, with_kwargs=True))
        for layer in self._layers:
            hooks.enter_context(hook_layer(self._blocks, layer, partial(self._at_layer, layer)))
        hooks.callback(self._hold, None)
        self._attached.add(self)
        hooks.callback(self._attached.discard, self)

    def read_last(self, ids: Tensor) -> None:
        """`generate` never gives the model the last token that it chose. `ids` end with that."""
        mask = torch.ones_like(ids)
        if self.mask is not None:
            mask[:, : self.mask.shape[1]] = self.mask
        inputs = {"input_ids": ids, "position_ids": (mask.cumsum(1) - 1).clamp(min=0)}
        cache = copy(self._cache)
        kinds = DynamicLayer, DynamicSlidingWindowLayer
        if cache is not None and all(type(layer) in kinds for layer in cache.layers):
            # These replace their tensors as they grow, so the caller's own cache stays as it is.
            cache.layers = [copy(layer) for layer in cache.layers]
            inputs = {name: x[:, -1:] for name, x in inputs.items()}
            inputs[cache_keyword(self._model)] = cache
        self.thread = threading.get_ident()
        # The other taps on this model take their layers from this pass too.
        taps = [tap for tap in self._attached.copy() if tap._model is self._model]
        deepest = max(layer for tap in taps for layer in tap._layers)
        stopping = hook_layer(self._blocks, deepest, self._stop)
        with torch.no_grad(), stopping, suppress(DeepEnough):
            self._model(**inputs, attention_mask=mask)

    def _stop(self, hidden: Tensor) -> Tensor:
        if self.thread == threading.get_ident():
            raise DeepEnough
        return hidden

    def _before(self, _: object, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        cache = next((value for value in kwargs.values() if isinstance(value, Cache)), None)
        self.thread = self.thread or threading.get_ident()
        if self.thread != threading.get_ident():
            return
        if (sent := kwargs.get("input_ids", args[0] if args else None)) is None:
            refuse("inputs_embeds")
        ids = sent.tolist()
        num_cached = int(cache.get_seq_length()) if cache is not None else 0
        if num_cached and (num_cached, len(ids)) != (self.width, len(self.ids)):
            refuse("assisted decoding, or a cache that was filled outside the block")
        is_resent = len(ids[0]) == self.width + 1 and [row[:-1] for row in ids] == self.ids
        is_first = not (num_cached or is_resent)
        if is_first:
            self.ids, self.mask = [[] for _ in ids], None
        if isinstance(mask := kwargs.get("attention_mask"), Tensor) and mask.ndim == 2:
            self.mask = mask
        elif mask is not None and is_first and len(ids) > 1:
            refuse("a batch under a compiled cache, whose mask hides the padding")
        self._hold(cache)
        new_ids = [row[-1:] for row in ids] if is_resent and not num_cached else ids
        self._under_way = new_ids, is_first

    def _at_layer(self, layer: int, hidden: Tensor) -> Tensor:
        if not (self._under_way and self.thread == threading.get_ident()):
            return hidden
        ids, is_first = self._under_way
        self._by_layer[layer] = hidden.detach()[:, -len(ids[0]) :].clone()
        if layer == max(self._layers):
            parts = [self._by_layer.pop(own).to(hidden.device) for own in self._layers]
            joined = parts[0] if len(parts) == 1 else torch.cat(parts, -1)
            self.passes.append(CapturedPass(ids, joined, is_first))
            self._under_way = None
            for row, new in zip(self.ids, ids, strict=True):
                row += new
        return hidden

    def _hold(self, cache: Any) -> None:
        """Beam search shows itself only by reordering the cache between passes."""
        if cache is not self._cache:
            if self._cache is not None:
                vars(self._cache).pop("reorder_cache", None)
            if cache is not None:
                cache.reorder_cache = self._reorder
            self._cache = cache

    def _reorder(self, _: object) -> None:
        refuse("beam search")
