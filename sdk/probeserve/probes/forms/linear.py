"""`mean` and `last`: b + w·(x − c), on one vector per text."""

from dataclasses import dataclass

from torch import Tensor

from probeserve.probes.forms.base import Axis, Form, linear_axes


@dataclass(frozen=True)
class LinearForm(Form):
    output_weights = ("weight",)
    projects = True

    weight: Tensor  # [K, D]

    def terms(self, vectors: Tensor) -> Tensor:
        return (vectors - self.center) @ self.weight.T

    def axes(self, sample: Tensor, relative: bool) -> list[Axis]:
        return linear_axes(self.weight, sample, relative)


class MeanForm(LinearForm):
    name = "mean"
    reads = "mean"

    def contributions(self, tokens: Tensor) -> Tensor:
        return self.terms(tokens) / len(tokens)


class LastForm(LinearForm):
    name = "last"
    reads = "last"
