"""`last`: b + w·x_T."""

from torch import Tensor
from torch.nn.functional import pad

from schemas.specs import LastSpec
from workers.fitting.problem import Fit, Problem
from workers.probes.linear import LinearProbe, fit_linear


class LastProbe(LinearProbe):
    form = "last"
    reads = "last"

    def contributions(self, tokens: Tensor) -> Tensor:
        return pad(self.terms(tokens[-1:]), (0, 0, len(tokens) - 1, 0))


def fit(spec: LastSpec, problem: Problem) -> list[Fit]:
    return fit_linear(LastProbe, problem)
