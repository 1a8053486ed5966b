"""`quadratic`: b + ⟨W, (Lμ)(Rμ)ᵀ⟩. The covariance probe's code, on one token: the mean."""

from torch import Tensor

from probeserve.probes.forms.bilinear import BilinearForm


class QuadraticForm(BilinearForm):
    name = "quadratic"
    reads = "mean"

    def contributions(self, tokens: Tensor) -> Tensor:
        """μᵀQμ is the mean of x_tᵀQμ."""
        x = tokens - self.center
        mean = x.mean(0, keepdim=True)
        return ((self.pair(x, mean) + self.pair(mean, x)) / 2 + x @ self.linear.T) / len(x)


class LastQuadraticForm(BilinearForm):
    name = "last_quadratic"
    reads = "last"
