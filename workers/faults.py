"""Naming what went wrong in a worker, and knowing when its process is beyond saving."""

import logging
import os

import torch

from probeserve.errors import ProbeserveError, Unavailable
from store.database import OUTAGES, database_unavailable
from workers.activations.model import is_out_of_memory

logger = logging.getLogger(__name__)


def name_error(error: Exception) -> ProbeserveError:
    if isinstance(error, ProbeserveError):
        return error
    logger.error("unexpected error in a worker", exc_info=error)
    if isinstance(error, torch.AcceleratorError):
        # After this every CUDA call in the process fails. Celery starts a new child, and
        # callers hear of it as they do of any death.
        os._exit(70)
    if isinstance(error, OUTAGES):
        return database_unavailable()
    if is_out_of_memory(error):
        return Unavailable("out_of_memory", "the worker ran out of memory")
    # Only the kind: an exception's text can hold another caller's input.
    kind = error.strerror if isinstance(error, OSError) else type(error).__name__
    return ProbeserveError("internal_error", f"the worker met an unexpected error: {kind}")
