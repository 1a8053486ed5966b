"""`mean`: b + w·μ."""

from torch import Tensor

from schemas.specs import MeanSpec
from workers.fitting.problem import Fit, Problem
from workers.probes.linear import LinearProbe, fit_linear


class MeanProbe(LinearProbe):
    form = "mean"
    reads = "mean"

    def contributions(self, tokens: Tensor) -> Tensor:
        return self.terms(tokens) / len(tokens)


def fit(spec: MeanSpec, problem: Problem) -> list[Fit]:
    return fit_linear(MeanProbe, problem)
