"""The methods. A new one is a fit here, a form, a spec class, and a line below."""

from collections.abc import Callable
from typing import Any, NamedTuple

from workers.fitting.methods import (
    attention,
    bhattacharyya,
    covariance,
    linear,
    mass_mean,
    moment_kernel,
    rfm,
    rolling,
    signature,
)
from workers.fitting.problem import Fit, Problem


class Method(NamedTuple):
    fit: Callable[[Any, Problem], list[Fit]]  # one fit for each seed
    needs_tokens: bool


METHODS = {
    "last": Method(linear.fit, needs_tokens=False),
    "mean": Method(linear.fit, needs_tokens=False),
    "mass_mean": Method(mass_mean.fit, needs_tokens=False),
    "attention": Method(attention.fit, needs_tokens=True),
    "rolling": Method(rolling.fit, needs_tokens=True),
    "quadratic": Method(covariance.fit_quadratic, needs_tokens=False),
    "covariance": Method(covariance.fit, needs_tokens=True),
    "moment_kernel": Method(moment_kernel.fit, needs_tokens=True),
    "bhattacharyya": Method(bhattacharyya.fit, needs_tokens=True),
    "signature": Method(signature.fit, needs_tokens=True),
    "rfm": Method(rfm.fit, needs_tokens=False),
}
