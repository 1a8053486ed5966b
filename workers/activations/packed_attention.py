"""Causal attention over texts that lie end to end, in which no text sees another."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from probeserve.models.transfer import to_device

_STRIP = 64  # queries


class Layout:
    """Neighbours of like length attend as one padded batch: the only place where any is padded."""

    def __init__(self, lengths: Sequence[int], device: torch.device) -> None:
        self.starts = [0, *accumulate(lengths)][:-1]
        self.positions = to_device([np.arange(length) for length in lengths], device)
        runs: list[list[int]] = []
        # A GPU minds launches more than padding.
        share, spare = (0.6, 64) if device.type == "cuda" else (0.9, 8)
        for length in lengths:
            if runs and share * runs[-1][0] - spare <= length <= runs[-1][0]:
                runs[-1].append(length)
            else:
                runs.append([length])
        self._runs = [_Run(run, device) for run in runs]
        self._sizes = [sum(run) for run in runs]

    def attend(self, qkv: Tensor, heads: int, scaling: float, window: int | None) -> Tensor:
        """[tokens, query, key and value heads, head_dim] to [tokens, heads × head_dim]."""
        pieces = zip(self._runs, qkv.split(self._sizes), strict=True)
        parts = [run.attend(piece, heads, scaling, window) for run, piece in pieces]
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
        padded = qkv.index_select(0, self._pad) if self._is_ragged else qkv
        batch = padded.unflatten(0, (-1, self._longest)).transpose(1, 2)
        query, (key, value) = batch[:, :heads], batch[:, heads:].chunk(2, 1)
        if qkv.is_cpu and self._longest > _STRIP:
            attended = _attend_in_strips(query, key, value, scaling, window)
        else:
            attended = _attend_at_once(query, key, value, scaling, window)
        flat = attended.reshape(len(padded), -1)
        return flat.index_select(0, self._unpad) if self._is_ragged else flat


def _attend_at_once(
    query: Tensor, key: Tensor, value: Tensor, scaling: float, window: int | None
) -> Tensor:
    """[B, heads, T, head_dim] each, to [B, T, heads, head_dim]."""
    heads, length, mask = query.shape[1], query.shape[2], None
    if window and window < length:
        mask = query.new_ones(length, length, dtype=torch.bool).tril_().triu_(1 - window)
        # CUDA's fused kernels take a mask or shared heads, but not both.
        key, value = (x.repeat_interleave(heads // x.shape[1], 1) for x in (key, value))
    return scaled_dot_product_attention(
        query, key, value, mask, is_causal=mask is None, scale=scaling, enable_gqa=mask is None
    ).transpose(1, 2)


def _attend_in_strips(
    query: Tensor, key: Tensor, value: Tensor, scaling: float, window: int | None
) -> Tensor:
    """The CPU kernel skips hidden keys only in blocks of 512, so each strip gets just its own."""
    length = query.shape[2]
    reach = min(window or length, length)
    span = reach + _STRIP - 1  # the last key is the strip's last query
    visible = query.new_ones(_STRIP, span, dtype=torch.bool).tril_(reach - 1).triu_()
    mask = query.new_zeros(_STRIP, span).masked_fill_(~visible, -torch.inf)
    strips = []
    for start in range(0, length, _STRIP):
        first, end = max(start - reach + 1, 0), min(start + _STRIP, length)
        strip = scaled_dot_product_attention(
            query[:, :, start:end],
            key[:, :, first:end],
            value[:, :, first:end],
            mask[start - end :, first - end :],
            scale=scaling,
            enable_gqa=True,
        )
        strips.append(strip.transpose(1, 2))
    return torch.cat(strips, dim=1)
