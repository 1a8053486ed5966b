"""Causal attention over texts that lie end to end, in which no text sees another."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from probeserve.models.transfer import to_device
from workers.activations.fused_attention import fused_attention
from workers.activations.resuming import Resumption

_STRIP = 64  # queries


class _TextRows(NamedTuple):
    start: int  # the row of its position 0, if it had all its rows
    length: int
    first: int  # the first position that has a row of its own


class PackedBatch:
    """Neighbours of like length attend as one padded batch: the only place where any is padded."""

    def __init__(
        self,
        lengths: Sequence[int],
        device: torch.device,
        items: Sequence[Resumption] = (),
        depth: int = 0,
        share_first: bool = False,
    ) -> None:
        """With `items`, the texts are their unread ends, and `kept` gets `depth` blocks' KV cache.

        With `share_first`, the texts open with one token, and row 0 stands for it in them all.
        """
        self._lengths, self._items, self._depth = lengths, items, depth
        self.kept: list[list[Tensor]] = [[] for _ in items]
        self.texts: list[_TextRows] = []
        first = end = int(share_first)
        for length in lengths:
            self.texts.append(_TextRows(end - first, length, first))
            end += length - first
        cached = [item.start for item in items] or [0] * len(lengths)
        positions = (np.arange(text.first, text.length) for text in self.texts)
        self.positions = to_device([np.arange(first), *map(np.add, positions, cached)], device)
        groups: list[list[int]] = []
        # A GPU minds launches more than padding.
        share, spare = (0.6, 64) if device.type == "cuda" else (0.9, 8)
        for at, length in enumerate(lengths):
            longest = lengths[groups[-1][0]] if groups else 0
            is_resumed = cached[at] or cached[at - 1]
            is_better_alone = device.type == "cpu" and longest > 2 * _STRIP
            if share * longest - spare <= length <= longest and not (is_resumed or is_better_alone):
                groups[-1].append(at)
            else:
                groups.append([at])
        self._groups: list[_PaddedGroup | int] = []  # a resumed text attends alone, by its index
        if share_first:  # by itself, so that a NaN in one text cannot reach the others through it
            self._groups.append(_PaddedGroup([_TextRows(0, 1, 0)], device))
        for group in groups:
            texts = [self.texts[at] for at in group]
            self._groups.append(group[0] if cached[group[0]] else _PaddedGroup(texts, device))

    def attend(
        self, qkv: Tensor, heads: int, scaling: float, sliding_window: int | None, block: int = 0
    ) -> Tensor:
        """[tokens, query, key and value heads, head_dim] to [tokens, heads × head_dim]."""
        owns = qkv.split(list(self._lengths)) if self._items else ()
        for item, kept, own in zip(self._items, self.kept, owns, strict=True):
            if item.keeps_kv_cache:
                if not kept:
                    kept += _room_for(self._depth, own[:, heads:])
                kept[block].copy_(own[:, heads:])
        parts: list[Tensor] = []
        for group in self._groups:
            if isinstance(group, _PaddedGroup):
                parts += group.attend(qkv, heads, scaling, sliding_window)
            else:
                kv_cache = self._items[group].cached_kv(block)
                parts += _attend_after(kv_cache, owns[group], heads, scaling, sliding_window)
        return parts[0] if len(parts) == 1 else torch.cat(parts)


class _PaddedGroup:
    def __init__(self, texts: list[_TextRows], device: torch.device) -> None:
        start, self._longest, _ = texts[0]
        self._rows = slice(start, start + len(texts) * self._longest)
        self._is_ragged = any(text.first or text.length < self._longest for text in texts)
        if self._is_ragged:
            starts, lengths, firsts = np.array(texts).T[..., None]
            position = np.arange(self._longest)
            # Padding repeats a text's own last token, which causality hides from the rest.
            source = np.where(position < firsts, 0, starts + np.minimum(position, lengths - 1))
            is_own = (firsts <= position) & (position < lengths)
            self._pad = to_device([source.ravel()], device)
            self._unpad = to_device([np.flatnonzero(is_own)], device)

    def attend(
        self, qkv: Tensor, heads: int, scaling: float, sliding_window: int | None
    ) -> list[Tensor]:
        """Its rows in pieces, which the caller joins with the other groups' in one copy."""
        if self._is_ragged:  # the blocks may be spread over several GPUs
            self._pad, self._unpad = self._pad.to(qkv.device), self._unpad.to(qkv.device)
        padded = qkv.index_select(0, self._pad) if self._is_ragged else qkv[self._rows]
        batch = padded.unflatten(0, (-1, self._longest)).transpose(1, 2)
        query, (key, value) = batch[:, :heads], batch[:, heads:].chunk(2, 1)
        if qkv.is_cpu and self._longest > _STRIP:
            strips = _attend_in_strips(query, key, value, scaling, sliding_window)
            if len(batch) == 1 and not self._is_ragged:
                return [strip[0].flatten(1) for strip in strips]
            attended = torch.cat(strips, dim=1)
        else:
            attended = _attend_at_once(query, key, value, scaling, sliding_window)
        flat = attended.reshape(len(padded), -1)
        return [flat.index_select(0, self._unpad) if self._is_ragged else flat]


def _room_for(count: int, like: Tensor) -> list[Tensor]:
    """In one piece. NumPy asks for huge pages, which are far quicker to touch at first."""
    if not like.is_cpu:
        return list(like.new_empty(count, *like.shape))
    room = torch.from_numpy(np.empty(count * like.nbytes, np.uint8))
    return list(room.view(like.dtype).view(count, *like.shape))


def _attend_after(
    kv_cache: list[Tensor], qkv: Tensor, heads: int, scaling: float, sliding_window: int | None
) -> list[Tensor]:
    """One text's new tokens, which also see the keys and values of its earlier ones."""
    kv_cache = [x.to(qkv.device) for x in kv_cache]
    key, value = torch.cat([*kv_cache, qkv[:, heads:]]).transpose(0, 1)[None].chunk(2, 1)
    query = qkv[:, :heads].transpose(0, 1)[None]
    strips = _attend_in_strips(query, key, value, scaling, sliding_window)
    return [strip[0].flatten(1) for strip in strips]


def _attend_at_once(
    query: Tensor, key: Tensor, value: Tensor, scaling: float, sliding_window: int | None
) -> Tensor:
    """[B, heads, T, head_dim] each, to [B, T, heads, head_dim]."""
    length = query.shape[2]
    mask = None
    if sliding_window and sliding_window < length:
        mask = query.new_ones(length, length, dtype=torch.bool).tril_().triu_(1 - sliding_window)
    attended = fused_attention(query, key, value, mask, is_causal=mask is None, scale=scaling)
    return attended.transpose(1, 2)


def _attend_in_strips(
    query: Tensor, key: Tensor, value: Tensor, scaling: float, sliding_window: int | None
) -> list[Tensor]:
    """The CPU kernel skips hidden keys only in blocks of 512, so each strip gets just its own."""
    length, before = key.shape[2], key.shape[2] - query.shape[2]
    # With no sliding window any reach past the text will do, and texts share a round one.
    reach = min(sliding_window or 1 << 30, 1 << length.bit_length())
    mask = _strip_mask(reach, query.dtype, query.device)
    strips = []
    for start in range(before, length, _STRIP):
        first, end = max(start - reach + 1, 0), min(start + _STRIP, length)
        strip = fused_attention(
            query[:, :, start - before : end - before],
            key[:, :, first:end],
            value[:, :, first:end],
            mask[start - end :, first - end :],
            scale=scaling,
        )
        strips.append(strip.transpose(1, 2))
    return strips


@lru_cache(8)  # every block asks for the same
def _strip_mask(reach: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    span = reach + _STRIP - 1  # the last key is the strip's last query
    visible = torch.ones(_STRIP, span, dtype=torch.bool, device=device).tril_(reach - 1).triu_()
    return torch.zeros(_STRIP, span, dtype=dtype, device=device).masked_fill_(~visible, -torch.inf)
