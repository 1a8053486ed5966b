"""Whether a lower precision pays on this CPU. Its list of instructions does not settle that."""

import logging
import timeit

import torch

from workers.activations import int8, projections

logger = logging.getLogger(__name__)


def warn_if_slower(precision: str) -> None:
    if precision not in ("int8", "bfloat16"):
        return
    if (ratio := _seconds(precision) / _seconds("float32")) > 1:
        logger.warning(
            "%s is slower than float32 on this CPU: a matrix product takes %.1f times as long. "
            "Leave PROBESERVE_PRECISION out, unless it is to save memory",
            *(precision, ratio),
        )


def _seconds(precision: str) -> float:
    dtype = torch.bfloat16 if precision == "bfloat16" else torch.float32
    linear = int8.linear if precision == "int8" else projections.linear
    project = linear(torch.ones(1024, 512, dtype=dtype), None)
    x = torch.ones(256, 512, dtype=dtype)
    return min(timeit.repeat(lambda: project(x), number=1, repeat=5))
