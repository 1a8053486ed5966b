"""`mean` and `last`: b + w·(x − c), on one vector per text."""

from dataclasses import dataclass

from torch import Tensor
from torch.nn.functional import pad

from probeserve.probes.forms.base import Axis, Form, State, linear_axes


@dataclass(frozen=True)
class LinearForm(Form):
    output_weights = ("weight",)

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

    def update(self, state: State | None, tokens: Tensor) -> State:
        return State(len(tokens) + (state.num_tokens if state else 0), (tokens[-1].clone(),))

    def contributions(self, tokens: Tensor) -> Tensor:
        return pad(self.terms(tokens[-1:]), (0, 0, len(tokens) - 1, 0))
