"""`blend`: b + the sum of its members' outputs. Each member reads one of the probe's layers.

A token is those layers' activations side by side, in the card's order.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, Self

import torch
from torch import Tensor

from probeserve.probes.forms.base import Axis, Form, State, linear_axes
from probeserve.probes.pools import Pool, SumPool


@dataclass(frozen=True)
class BlendForm(Form):
    name = "blend"

    members: tuple[Form, ...]  # each already multiplied by its weight, and with no bias
    slots: tuple[int, ...]  # each one's layer, as a place in the card's `layers`

    def contributions(self, tokens: Tensor) -> Tensor:
        return torch.stack([form.contributions(own) for form, own in self._views(tokens)]).sum(0)

    def update(self, state: State | None, tokens: Tensor) -> State:
        """The members' parts, one after another."""
        earlier = self._split(state) if state else [None] * len(self.members)
        pairs = zip(self._views(tokens), earlier, strict=True)
        states = [form.update(before, own) for (form, own), before in pairs]
        return State(states[0].num_tokens, tuple(part for one in states for part in one.parts))

    def read(self, state: State) -> Tensor:
        pairs = zip(self.members, self._split(state), strict=True)
        return torch.stack([form.read(own) for form, own in pairs]).sum(0) + self.bias

    @cached_property
    def unprojected(self) -> list[str]:
        return [name for form in self.members for name in form.unprojected]

    def project(self, tokens: Tensor) -> Tensor:
        return torch.cat([form.project(own) for form, own in self._views(tokens)], 1)

    def new_pool(self) -> Pool:
        return SumPool([form.new_pool() for form in self.members])

    def is_ruled_by_position(self, num_tokens: int) -> bool:
        return any(form.is_ruled_by_position(num_tokens) for form in self.members)

    def corrected(self, trained_length: int) -> Self:
        return replace(self, members=tuple(form.corrected(trained_length) for form in self.members))

    def at(self, slot: int) -> Self:
        own = tuple(form for form, at in zip(self.members, self.slots, strict=True) if at == slot)
        center = torch.zeros_like(own[0].center)
        return replace(self, center=center, members=own, slots=(0,) * len(own))

    def axes(self, sample: Tensor, relative: bool) -> list[Axis]:
        """Of a blend on one layer. Its members' signed axes add up to one for each output."""
        found = [axis for form in self.members for axis in form.axes(sample, relative)]
        slope = sample.new_zeros(len(self.bias), sample.shape[1])
        for output, effect, _, vector in (axis for axis in found if axis.signed and axis.effect):
            slope[output] += vector * effect / (sample @ vector).std(correction=0)
        return linear_axes(slope, sample, relative) + [axis for axis in found if not axis.signed]

    def rescaled(self, scale: Tensor | float, shift: Tensor | float) -> Self:
        members = tuple(form.rescaled(scale, 0) for form in self.members)
        return replace(self, bias=self.bias * scale + shift, members=members)

    @property
    def tensors(self) -> dict[str, Tensor]:
        tensors = {"center": self.center, "bias": self.bias, "slots": torch.tensor(self.slots)}
        for at, form in enumerate(self.members):
            tensors |= {f"{at}.{form.name}.{field}": x for field, x in form.tensors.items()}
        return tensors

    @classmethod
    def of(cls, tensors: dict[str, Any]) -> Self:
        slots, members = tuple(tensors["slots"].tolist()), []
        for at in range(len(slots)):
            keys = (key for key in tensors if key.startswith(f"{at}."))
            own = {tuple(key.split(".")): tensors[key] for key in keys}
            (name,) = {name for _, name, _ in own}
            members.append(Form.by_name[name].of({field: x for (_, _, field), x in own.items()}))
        return cls(tensors["center"], tensors["bias"], tuple(members), slots)

    def _views(self, tokens: Tensor) -> Iterator[tuple[Form, Tensor]]:
        by_slot = tokens.split(len(self.members[0].center), dim=1)
        return zip(self.members, (by_slot[slot] for slot in self.slots), strict=True)

    def _split(self, state: State) -> list[State]:
        parts = iter(state.parts)
        return [State(state.num_tokens, tuple(islice(parts, count))) for count in self._num_parts]

    @cached_property
    def _num_parts(self) -> list[int]:
        return [len(form.update(None, form.center[None]).parts) for form in self.members]
