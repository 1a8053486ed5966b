"""The methods. A new one is a file here, a spec class, and a line below."""

from collections.abc import Callable
from typing import Any, NamedTuple

from workers.fitting.problem import Fit, Problem
from workers.probes import (
    attention,
    bhattacharyya,
    covariance,
    last,
    mass_mean,
    mean,
    moment_kernel,
    quadratic,
    rfm,
    signature,
)
from workers.probes.base import Probe


class Method(NamedTuple):
    fit: Callable[[Any, Problem], list[Fit]]  # one fit for each seed
    needs_tokens: bool


METHODS = {
    "last": Method(last.fit, needs_tokens=False),
    "mean": Method(mean.fit, needs_tokens=False),
    "mass_mean": Method(mass_mean.fit, needs_tokens=False),
    "attention": Method(attention.fit, needs_tokens=True),
    "quadratic": Method(quadratic.fit, needs_tokens=False),
    "covariance": Method(covariance.fit, needs_tokens=True),
    "moment_kernel": Method(moment_kernel.fit, needs_tokens=True),
    "bhattacharyya": Method(bhattacharyya.fit, needs_tokens=True),
    "signature": Method(signature.fit, needs_tokens=True),
    "rfm": Method(rfm.fit, needs_tokens=False),
}

load_probe = Probe.from_bytes  # here, because importing the methods registers their forms
