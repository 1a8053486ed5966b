"""A client for a probeserve service, and exported probes on your own transformers model."""

import os
from importlib.util import find_spec
from typing import TYPE_CHECKING

from probeserve.client.asynchronous import AsyncClient
from probeserve.client.blocking import Client, GuardHandle, ProjectHandle
from probeserve.client.errors import Blocked, JobFailed, Unreachable
from probeserve.client.guards import AsyncGuardHandle
from probeserve.client.projects import AsyncProjectHandle
from probeserve.errors import (
    Conflict,
    Forbidden,
    InvalidInput,
    NotFound,
    Overloaded,
    ProbeserveError,
    TooLarge,
    Unauthorized,
    Unavailable,
)
from probeserve.notices import ProbeserveWarning

if TYPE_CHECKING:
    import torch

    from probeserve.local.probe import LocalProbe

__all__ = [
    "AsyncClient",
    "AsyncGuardHandle",
    "AsyncProjectHandle",
    "Blocked",
    "Client",
    "Conflict",
    "Forbidden",
    "GuardHandle",
    "InvalidInput",
    "JobFailed",
    "NotFound",
    "Overloaded",
    "ProbeserveError",
    "ProbeserveWarning",
    "ProjectHandle",
    "TooLarge",
    "Unauthorized",
    "Unavailable",
    "Unreachable",
    "load_probe",
]


def load_probe(path: str | os.PathLike[str], device: "torch.device | str" = "cpu") -> "LocalProbe":
    """Reads an exported probe. Its own arithmetic runs on `device`, wherever the model is."""
    if missing := [name for name in ("torch", "transformers") if not find_spec(name)]:
        raise ImportError(f"load_probe needs {' and '.join(missing)}; install the extra [torch]")
    from probeserve.local.probe import LocalProbe

    return LocalProbe(path, device)
