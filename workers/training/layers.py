"""One layer of an extraction, as the probes read it."""

from functools import cache

import torch
from torch import Tensor

from workers.activations.extraction import Extraction
from workers.activations.layer import Activations


def open_layer(
    extraction: Extraction, layer: int, lengths: list[int], device: torch.device, memory_bytes: int
) -> Activations:
    """Tokens stay on the device if they take under a quarter of the memory, and stream if not."""
    summaries = torch.empty(len(lengths), len(extraction.summary(0, layer)))
    for row in range(len(lengths)):
        summaries[row] = extraction.summary(row, layer)  # a copy: each read maps a file
    width = summaries.shape[1] // 2
    mean, last, norm = summaries.to(device).split(width, dim=1)

    def stream(row: int) -> Tensor:
        return extraction.tokens(row, layer)

    @cache
    def keep(row: int) -> Tensor:
        return stream(row).to(device, copy=True)

    fits = 4 * sum(lengths) * width <= memory_bytes / 4
    return Activations(mean, last, norm[:, 0], lengths, keep if fits else stream)
