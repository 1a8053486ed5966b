"""A probe's tensors as they are stored: its form's, and its damping's."""

from typing import NamedTuple, Self

import torch
from safetensors.torch import load, save

from probeserve.probes.damping import Damping
from probeserve.probes.forms.base import Form

_DAMPING = "damping."


class Weights(NamedTuple):
    form: Form
    damping: Damping | None  # probes from before 0.3.0 have none

    def to_bytes(self) -> bytes:
        tensors = load(self.form.to_bytes())
        if self.damping:
            tensors[f"{_DAMPING}typical"] = self.damping.typical.cpu()
            tensors[f"{_DAMPING}limit"] = self.damping.limit.cpu()
        return save(tensors)

    @classmethod
    def from_bytes(cls, data: bytes, device: torch.device | str = "cpu") -> Self:
        stored = {name: x.to(device) for name, x in load(data).items()}
        of_form = {name: x for name, x in stored.items() if not name.startswith(_DAMPING)}
        rest = {name.removeprefix(_DAMPING): x for name, x in stored.items() if name not in of_form}
        return cls(Form.from_named(of_form), Damping(**rest) if rest else None)
