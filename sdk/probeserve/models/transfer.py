"""Copies between host and GPU. They go through pinned memory, so the host need not wait."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor


def to_device(parts: Sequence[ArrayLike], device: torch.device) -> Tensor:
    """Lists of integers, end to end."""
    joined = torch.from_numpy(np.concatenate(parts, dtype=np.int64))
    if device.type == "cuda":
        return joined.pin_memory().to(device, non_blocking=True)
    return joined.to(device)


def to_host(tensor: Tensor) -> Tensor:
    if not tensor.is_cuda:
        return tensor
    return torch.empty(tensor.shape, dtype=tensor.dtype, pin_memory=True).copy_(tensor)
