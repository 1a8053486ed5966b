"""A frozen probe: tensors, and how they turn a text's activations into K outputs.

K is 1 for regression and for two classes (the log-odds of the second), else one per class.
"""

from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Literal, NamedTuple, Self

import torch
from safetensors.torch import load, save
from torch import Tensor

from workers.probes.texts import Texts


class Axis(NamedTuple):
    """A unit direction in the residual stream, and what it does to one output."""

    output: int
    effect: float  # the spread of its term over a sample; negative if it lowers the output
    signed: bool
    vector: Tensor


@dataclass(frozen=True)
class Probe:
    # Stored with the tensors, so a released form's name and fields never change.
    forms: ClassVar[dict[str, type["Probe"]]] = {}
    form: ClassVar[str]
    reads: ClassVar[Literal["mean", "last", "tokens"]] = "tokens"
    output_weights: ClassVar[tuple[str, ...]]  # scaling these scales the output
    explains: ClassVar[bool] = True

    center: Tensor  # [D], subtracted from every token
    bias: Tensor  # [K]

    def __init_subclass__(cls) -> None:
        if "form" in vars(cls):
            Probe.forms[cls.form] = cls

    def contributions(self, tokens: Tensor) -> Tensor:
        """[T, D] to [T, K]; with the bias they sum to the output."""
        raise TypeError(f"a {self.form} probe's output is not a sum over tokens")

    def output(self, tokens: Tensor) -> Tensor:
        """[T, D] to [K]."""
        return self.contributions(tokens).sum(0) + self.bias

    def outputs(self, texts: Texts) -> Tensor:
        """[N, K]."""
        return torch.stack([self.output(texts.tokens(row)) for row in range(len(texts))])

    def axes(self, sample: Tensor) -> list[Axis]:
        """`sample` [n, D] holds training vectors of the kind that the probe reads."""
        return []

    def rescaled(self, scale: float, shift: Tensor | float) -> Self:
        scaled = {name: getattr(self, name) * scale for name in self.output_weights}
        return replace(self, bias=self.bias * scale + shift, **scaled)

    @property
    def tensors(self) -> dict[str, Tensor]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def to_bytes(self) -> bytes:
        copies = {k: v.detach().cpu().contiguous().clone() for k, v in self.tensors.items()}
        return save({f"{self.form}.{name}": tensor for name, tensor in copies.items()})

    @staticmethod
    def from_bytes(data: bytes, device: torch.device | str = "cpu") -> "Probe":
        stored = load(data)
        form = next(iter(stored)).partition(".")[0]
        tensors: dict[str, Any] = {k.partition(".")[2]: v.to(device) for k, v in stored.items()}
        return Probe.forms[form](**tensors)


def as_logits(outputs: Tensor) -> Tensor:
    """[..., K] to one logit per class."""
    return torch.nn.functional.pad(outputs, (1, 0)) if outputs.shape[-1] == 1 else outputs


def linear_axes(weight: Tensor, sample: Tensor) -> list[Axis]:
    """Of `weight` [K, D]. Softmax ignores what the classes share, so that is removed."""
    weight = weight - weight.mean(0) if len(weight) > 1 else weight
    effects = (sample @ weight.T).std(0, correction=0).tolist()
    return [Axis(k, effects[k], True, w / w.norm()) for k, w in enumerate(weight) if w.norm() > 0]
