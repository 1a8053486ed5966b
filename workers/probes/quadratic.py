"""`quadratic`: b + ⟨W, (Lμ)(Rμ)ᵀ⟩. The covariance probe's code, on one token: the mean."""

from dataclasses import replace

from torch import Tensor

from schemas.specs import QuadraticSpec
from workers.fitting.methods.bilinear_convex import fit_convex
from workers.fitting.methods.bilinear_descent import fit_by_descent
from workers.fitting.problem import Fit, Problem
from workers.probes.bilinear import BilinearProbe
from workers.probes.texts import Texts


class QuadraticProbe(BilinearProbe):
    form = "quadratic"
    reads = "mean"

    def contributions(self, tokens: Tensor) -> Tensor:
        """μᵀQμ is the mean of x_tᵀQμ."""
        x = tokens - self.center
        mean = x.mean(0, keepdim=True)
        return ((self.pair(x, mean) + self.pair(mean, x)) / 2 + x @ self.linear.T) / len(x)

    def outputs(self, texts: Texts) -> Tensor:
        return self.terms(texts.mean) + self.bias


def fit(spec: QuadraticSpec, problem: Problem) -> list[Fit]:
    on_means = replace(problem, texts=problem.texts.as_means())
    if problem.recipe == "fixed":
        return fit_by_descent(QuadraticProbe, on_means, spec.rank)
    return fit_convex(QuadraticProbe, on_means, spec.rank)
