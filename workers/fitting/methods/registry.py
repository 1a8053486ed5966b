"""The table of methods. A new one is a fit here, a form, a spec class, and a line below."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from probeserve.probes.forms.base import Form
from probeserve.probes.forms.linear import LastForm, MeanForm
from probeserve.probes.forms.quadratic import LastQuadraticForm
from probeserve.probes.forms.rfm import LastRfmForm
from workers.fitting.blending import Blender
from workers.fitting.methods import (
    attention,
    bhattacharyya,
    covariance,
    linear,
    mass_mean,
    moment_kernel,
    network,
    rfm,
    rolling,
    signature,
)
from workers.fitting.problem import Fit, Problem


class Method(NamedTuple):
    fit: Callable[[Any, Problem], list[Fit]]  # one fit for each seed
    needs_tokens: bool
    ensemble: Callable[[], Blender] | None = None  # then `fit` gives a member of its own


def _pooled(fit: Callable[[Any, Problem], list[Fit]], on_last: type[Form]) -> Method:
    """A method that reads one vector a text: the mean, or with `pool` the last token."""

    def fit_either(spec: Any, problem: Problem) -> list[Fit]:
        if spec.pool == "mean":
            return fit(spec, problem)
        fits = fit(spec, replace(problem, activations=problem.activations.as_lasts()))
        return [found.converted(lambda form: on_last.of(form.tensors)) for found in fits]

    return Method(fit_either, needs_tokens=False)


METHODS = {
    "last": Method(partial(linear.fit, LastForm), needs_tokens=False),
    "mean": _pooled(partial(linear.fit, MeanForm), LastForm),
    "mass_mean": _pooled(mass_mean.fit, LastForm),
    "attention": Method(attention.fit, needs_tokens=True),
    "rolling": Method(rolling.fit, needs_tokens=True),
    "quadratic": _pooled(covariance.fit_quadratic, LastQuadraticForm),
    "covariance": Method(covariance.fit, needs_tokens=True),
    "moment_kernel": Method(moment_kernel.fit, needs_tokens=True),
    "bhattacharyya": Method(bhattacharyya.fit, needs_tokens=True),
    "signature": Method(signature.fit, needs_tokens=True),
    "rfm": _pooled(rfm.fit, LastRfmForm),
    "blend": Method(network.fit, needs_tokens=True, ensemble=Blender),
}
