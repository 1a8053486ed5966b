"""The methods. A new one is a file here, a spec class, and a line below."""

from collections.abc import Callable
from typing import Any, NamedTuple

from workers.probes import attention, covariance, last, mean, quadratic
from workers.probes.base import Probe
from workers.probes.fitting.problem import Fit, Problem


class Method(NamedTuple):
    fit: Callable[[Any, Problem], list[Fit]]  # one fit for each seed
    needs_tokens: bool


METHODS = {
    "last": Method(last.fit, needs_tokens=False),
    "mean": Method(mean.fit, needs_tokens=False),
    "attention": Method(attention.fit, needs_tokens=True),
    "quadratic": Method(quadratic.fit, needs_tokens=False),
    "covariance": Method(covariance.fit, needs_tokens=True),
}

load_probe = Probe.from_bytes  # here, because importing the methods registers their forms
