"""Causal attention over texts that lie end to end, in which no text sees another."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor

from probeserve.models.transfer import to_device
from workers.activations.fused_attention import fused_attention
from workers.activations.resuming import Resumption

_STRIP = 64  # queries


class Layout:
    """Neighbours of like length attend as one padded batch: the only place where any is padded."""

    def __init__(
        self,
        lengths: Sequence[int],
        device: torch.device,
        items: Sequence[Resumption] = (),
        depth: int = 0,
    ) -> None:
        """With `items`, the texts are their unread ends, and `kept` gets `depth` blocks' past."""
        self._lengths, self._items, self._depth = lengths, items, depth
        self.kept: list[list[Tensor]] = [[] for _ in items]
        self.starts = [0, *accumulate(lengths)][:-1]
        firsts = [item.start for item in items] or [0] * len(lengths)
        self.positions = to_device(
            [f + np.arange(n) for f, n in zip(firsts, lengths, strict=True)], device
        )
        runs: list[list[int]] = []
        # A GPU minds launches more than padding.
        share, spare = (0.6, 64) if device.type == "cuda" else (0.9, 8)
        for at, length in enumerate(lengths):
            longest = lengths[runs[-1][0]] if runs else 0
            if share * longest - spare <= length <= longest and not (firsts[at] or firsts[at - 1]):
                runs[-1].append(at)
            else:
                runs.append([at])
        self._runs = [
            items[run[0]] if firsts[run[0]] else _Run([lengths[at] for at in run], device)
            for run in runs
        ]
        self._sizes = [sum(lengths[at] for at in run) for run in runs]

    def attend(
        self, qkv: Tensor, heads: int, scaling: float, window: int | None, block: int = 0
    ) -> Tensor:
        """[tokens, query, key and value heads, head_dim] to [tokens, heads × head_dim]."""
        if self._items:
            owns = qkv[:, heads:].split(list(self._lengths))
            for item, kept, own in zip(self._items, self.kept, owns, strict=True):
                if item.keeps_past:
                    kept += [] if kept else _room_for(self._depth, own)
                    kept[block].copy_(own)
        parts = [
            run.attend(piece, heads, scaling, window)
            if isinstance(run, _Run)
            else _attend_after(run.past(block), piece, heads, scaling, window)
            for run, piece in zip(self._runs, qkv.split(self._sizes), strict=True)
        ]
        return parts[0] if len(parts) == 1 else torch.cat(parts)


class _Run:
    def __init__(self, lengths: list[int], device: torch.device) -> None:
        self._longest, self._is_ragged = lengths[0], min(lengths) < lengths[0]
        if self._is_ragged:
            sizes, position = np.array(lengths)[:, None], np.arange(self._longest)
            # Padding repeats a text's own last token, which causality hides from the rest.
            source = np.cumsum(sizes)[:, None] - sizes + np.minimum(position, sizes - 1)
            self._pad = to_device([source.ravel()], device)
            self._unpad = to_device([np.flatnonzero(position < sizes)], device)

    def attend(self, qkv: Tensor, heads: int, scaling: float, window: int | None) -> Tensor:
        if self._is_ragged:  # the blocks may be spread over several cards
            self._pad, self._unpad = self._pad.to(qkv.device), self._unpad.to(qkv.device)
        padded = qkv.index_select(0, self._pad) if self._is_ragged else qkv
        batch = padded.unflatten(0, (-1, self._longest)).transpose(1, 2)
        query, (key, value) = batch[:, :heads], batch[:, heads:].chunk(2, 1)
        if qkv.is_cpu and self._longest > _STRIP:
            attended = _attend_in_strips(query, key, value, scaling, window)
        else:
            attended = _attend_at_once(query, key, value, scaling, window)
        flat = attended.reshape(len(padded), -1)
        return flat.index_select(0, self._unpad) if self._is_ragged else flat


def _room_for(count: int, like: Tensor) -> list[Tensor]:
    """In one piece. NumPy asks for huge pages, which are far quicker to touch at first."""
    if not like.is_cpu:
        return list(like.new_empty(count, *like.shape))
    room = torch.from_numpy(np.empty(count * like.nbytes, np.uint8))
    return list(room.view(like.dtype).view(count, *like.shape))


def _attend_after(
    past: list[Tensor], qkv: Tensor, heads: int, scaling: float, window: int | None
) -> Tensor:
    """One text's new tokens, which also see the keys and values of its earlier ones."""
    past = [x.to(qkv.device) for x in past]
    key, value = torch.cat([*past, qkv[:, heads:]]).transpose(0, 1)[None].chunk(2, 1)
    query = qkv[:, :heads].transpose(0, 1)[None]
    return _attend_in_strips(query, key, value, scaling, window).reshape(len(qkv), -1)


def _attend_at_once(
    query: Tensor, key: Tensor, value: Tensor, scaling: float, window: int | None
) -> Tensor:
    """[B, heads, T, head_dim] each, to [B, T, heads, head_dim]."""
    length, mask = query.shape[2], None
    if window and window < length:
        mask = query.new_ones(length, length, dtype=torch.bool).tril_().triu_(1 - window)
    attended = fused_attention(query, key, value, mask, is_causal=mask is None, scale=scaling)
    return attended.transpose(1, 2)


def _attend_in_strips(
    query: Tensor, key: Tensor, value: Tensor, scaling: float, window: int | None
) -> Tensor:
    """The CPU kernel skips hidden keys only in blocks of 512, so each strip gets just its own."""
    length, before = key.shape[2], key.shape[2] - query.shape[2]
    # With no window any reach past the text will do, and a round one is shared between texts.
    reach = min(window or 1 << 30, 1 << length.bit_length())
    mask, strips = _strip_mask(reach, query.dtype, query.device), []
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
    return torch.cat(strips, dim=1)


@lru_cache(8)  # every block asks for the same
def _strip_mask(reach: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    span = reach + _STRIP - 1  # the last key is the strip's last query
    visible = torch.ones(_STRIP, span, dtype=torch.bool, device=device).tril_(reach - 1).triu_()
    return torch.zeros(_STRIP, span, dtype=dtype, device=device).masked_fill_(~visible, -torch.inf)
