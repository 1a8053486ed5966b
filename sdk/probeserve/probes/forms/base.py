"""A form: frozen tensors, and how they turn a text's activations into its head's K outputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Literal, NamedTuple, Self

import torch
from safetensors.torch import load, save
from torch import Tensor
from torch.nn.functional import pad

from probeserve.probes.heads.base import Head, Side
from probeserve.probes.peaks import Strongest, TokenRun, strongest_run
from probeserve.probes.pools import LastPool, MeanPool, Pool

Reads = Literal["mean", "last", "tokens"]


class Axis(NamedTuple):
    """A unit direction in the residual stream, and what it does to one output."""

    output: int
    effect: float  # the spread of its term over a sample; negative if it lowers the output
    signed: bool
    vector: Tensor


class State(NamedTuple):
    """All that a form remembers of the tokens so far. It does not grow, and is never changed."""

    num_tokens: int
    parts: tuple[Tensor, ...]


@dataclass(frozen=True)
class Form:
    by_name: ClassVar[dict[str, type["Form"]]] = {}
    # Stored with the tensors, so a released form's name and fields never change.
    name: ClassVar[str]
    reads: ClassVar[Reads] = "tokens"
    output_weights: ClassVar[tuple[str, ...]]  # scaling these scales the output
    output_axis: ClassVar[int] = 0  # of those
    explains: ClassVar[bool] = True
    projects: ClassVar[bool] = False  # a few numbers for each token alone are all that it needs
    is_per_token: ClassVar[bool] = False  # as its head must be
    gains_by_averaging: ClassVar[bool] = False  # a convex fit's folds say nothing new

    center: Tensor  # [D], subtracted from every token
    bias: Tensor  # [K]; in fp64 for a regression on values far from zero

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            Form.by_name[cls.name] = cls

    def terms(self, vectors: Tensor) -> Tensor:
        """[n, D] to [n, K]: what each vector alone would add to the bias."""
        raise TypeError(f"a {self.name} probe reads all of a text's tokens together")

    def contributions(self, tokens: Tensor) -> Tensor:
        """[T, D] to [T, K]; with the bias they sum to the output."""
        if self.reads == "last":
            return pad(self.terms(tokens[-1:]), (0, 0, len(tokens) - 1, 0))
        raise TypeError(f"a {self.name} probe's output is not a sum over tokens")

    def output(self, tokens: Tensor) -> Tensor:
        """[T, D] to [K]."""
        return self.read(self.update(None, tokens))

    def update(self, state: State | None, tokens: Tensor) -> State:
        """After more tokens [T, D]. Unless a form says otherwise, its state is some averages."""
        if self.reads == "last":
            return State(len(tokens) + (state.num_tokens if state else 0), (tokens[-1].clone(),))
        averages = self.averages(tokens)
        if state is None:
            return State(len(tokens), averages)
        count = state.num_tokens + len(tokens)
        pairs = zip(state.parts, averages, strict=True)
        return State(count, tuple(old.lerp(new, len(tokens) / count) for old, new in pairs))

    def averages(self, tokens: Tensor) -> tuple[Tensor, ...]:
        return (tokens.mean(0) if self.reads == "mean" else self.contributions(tokens).sum(0),)

    def read(self, state: State) -> Tensor:
        """[K]: the output for the tokens so far."""
        (kept,) = state.parts
        return (kept if self.reads == "tokens" else self.terms(kept[None])[0]) + self.bias

    @property
    def unprojected(self) -> list[str]:
        """The names of its parts that need each token's whole activation."""
        return [] if self.projects else [self.name]

    def project(self, tokens: Tensor) -> Tensor:
        """[T, D] to the rows that its pool takes. The tokens may be of many texts."""
        return self.terms(tokens)

    def new_pool(self) -> Pool:
        return (LastPool if self.reads == "last" else MeanPool)(len(self.bias))

    @property
    def num_unsettled(self) -> int:
        """The count of first tokens over which more text can undo what an older form has found."""
        return 0

    @property
    def signs(self) -> list[float] | None:
        """If it takes each output's maximum (1) or minimum (-1) over the text."""
        return None

    def is_ruled_by_position(self, num_tokens: int) -> bool:
        """Whether an older form weighs so long a text's tokens mostly by where they stand."""
        return False

    def corrected(self, trained_length: int) -> "Form":
        """What scores in place of an older form, given a length that it may have learned from."""
        return self

    def follow_peaks(self, runs: Strongest, sides: list[Side], tokens: Tensor, first: int) -> None:
        """Updates `runs` after more tokens [T, D], which start at position `first`."""
        if not self.explains:
            return
        contributions = self.contributions(tokens)
        for side in sides:
            strength, run = strongest_run(contributions, side, first)
            is_stronger = side not in runs or strength > runs[side][0]
            if is_stronger or self.reads == "last":
                runs[side] = strength, run

    def peak(self, state: State, runs: Strongest, side: Side) -> TokenRun | None:
        return runs[side][1] if side in runs else None

    def align_messages(
        self, outputs: Tensor, whole: Tensor, peaks: Mapping[Side, int], head: Head
    ) -> Tensor:
        """`outputs` [messages, K] are of each message alone. `peaks` says which rows hold peaks."""
        return outputs

    def at(self, slot: int) -> Self:
        """The part that reads one of the probe's layers."""
        return self

    def axes(self, sample: Tensor, relative: bool) -> list[Axis]:
        """`sample` [n, D] holds training vectors of the kind it reads; `relative` is its head's."""
        return []

    @classmethod
    def average(cls, forms: Sequence[Self]) -> Self:
        """One form that gives the mean output of one fit's folds."""
        raise TypeError(f"{cls.name} probes are not averaged")

    def rescaled(self, scale: Tensor | float, shift: Tensor | float) -> Self:
        """Either may be one for each output."""
        scaled = {
            name: (getattr(self, name).movedim(self.output_axis, -1) * scale)
            .movedim(-1, self.output_axis)
            .contiguous()
            for name in self.output_weights
        }
        return replace(self, bias=self.bias * scale + shift, **scaled)

    @property
    def tensors(self) -> dict[str, Tensor]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def of(cls, tensors: dict[str, Any]) -> Self:
        return cls(**tensors)

    @property
    def num_bytes(self) -> int:
        return sum(tensor.nbytes for tensor in self.tensors.values())

    def to_bytes(self) -> bytes:
        copies = {k: v.detach().cpu().contiguous().clone() for k, v in self.tensors.items()}
        return save({f"{self.name}.{field}": tensor for field, tensor in copies.items()})

    @staticmethod
    def from_bytes(data: bytes, device: torch.device | str = "cpu") -> "Form":
        return Form.from_named({name: x.to(device) for name, x in load(data).items()})

    @staticmethod
    def from_named(stored: Mapping[str, Tensor]) -> "Form":
        """From tensors that are named `FORM.FIELD`."""
        name = next(iter(stored)).partition(".")[0]
        return Form.by_name[name].of({key.partition(".")[2]: x for key, x in stored.items()})


def linear_axes(weight: Tensor, sample: Tensor, relative: bool) -> list[Axis]:
    """Of `weight` [K, D]. Softmax ignores what the classes share, so that is removed."""
    weight = weight - weight.mean(0) if relative else weight
    effects = (sample @ weight.T).std(0, correction=0).tolist()
    return [Axis(k, effects[k], True, w / w.norm()) for k, w in enumerate(weight) if w.norm() > 0]
