"""The served probes, and the one row of numbers that they share for each token."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from probeserve.errors import InvalidInput
from probeserve.probes import file
from probeserve.probes.probe import Probe
from probeserve.tokens.encoding import TokenHandling
from probeserve.vllm.faults import reported
from probeserve.vllm.settings import ProbeSettings, Settings

# A row begins with its token's id and position, so that a misplaced row is noticed.
ID, POSITION, _FIRST_COLUMN = 0, 1, 2
ROW_TYPE = np.float32
# It ends with a sketch of each layer, for the trial: the norm, and some random directions.
_NUM_DIRECTIONS = 7


class ServedProbe(NamedTuple):
    probe: Probe
    handling: TokenHandling
    stops: bool
    columns: slice


class ServedProbes:
    def __init__(self, settings: Settings, device: torch.device | str = "cpu") -> None:
        self.by_name: dict[str, ServedProbe] = {}
        self.width = _FIRST_COLUMN
        for name, own in settings["probes"].items():
            try:
                probe = _load(own, device)
            except InvalidInput as error:
                raise blamed(error, name) from None
            handling = probe.handling_with(None, own["roles"])
            columns = slice(self.width, self.width + probe.form.new_pool().width + 1)
            self.by_name[name] = ServedProbe(probe, handling, own["stops"], columns)
            self.width = columns.stop
        self.layers = sorted({k for own in self.by_name.values() for k in own.probe.layers})
        self.sketch_columns: dict[int, slice] = {}
        for layer in self.layers:
            self.sketch_columns[layer] = slice(self.width, self.width + 1 + _NUM_DIRECTIONS)
            self.width = self.sketch_columns[layer].stop
        seeded = np.random.default_rng(0).standard_normal((probe.width, _NUM_DIRECTIONS), ROW_TYPE)
        self.directions = torch.from_numpy(seeded).to(device)

    def write(
        self, rows: Tensor, ids: Tensor, positions: Tensor, by_layer: Mapping[int, Tensor]
    ) -> None:
        """Into `rows` [T, `width`], with no wait for the device. A probe that fails gets NaN."""
        rows[:, ID], rows[:, POSITION] = ids, positions
        in_fp32 = {layer: tokens.float() for layer, tokens in by_layer.items()}
        for layer, columns in self.sketch_columns.items():
            norms = torch.linalg.vector_norm(in_fp32[layer], dim=1, keepdim=True)
            rows[:, columns] = torch.cat([norms, in_fp32[layer] @ self.directions], 1)
        for probe, _, _, columns in self.by_name.values():
            try:
                rows[:, columns] = probe.project(probe.input_from(in_fp32))
            except Exception as error:
                reported(error)
                rows[:, columns] = torch.nan


def blamed(error: InvalidInput, name: str) -> InvalidInput:
    return InvalidInput(error.code, error.reason).at(f"--probe {name}")


def _load(settings: ProbeSettings, device: torch.device | str) -> Probe:
    try:
        card, weights, _ = file.read(Path(settings["path"]))
    except OSError as error:
        reason = f"{settings['path']} cannot be read: {error}"
        raise InvalidInput("not_a_probe_file", reason) from None
    if settings.setdefault("id", card["id"]) != card["id"]:
        raise InvalidInput("probe_file_changed", f"{settings['path']} was replaced; start again")
    probe = Probe(card, weights, device)
    probe.head.require_whole_text("probeserve-vllm")
    if probe.damping is None:
        reason = "a probe from before 0.3.0 has no record of the model's attention sinks"
        raise InvalidInput("projection_unsupported", f"{reason}; train it again")
    probe.require_projection()
    if settings["stops"] and not probe.thresholds:
        reason = "--stop-on needs a probe with a threshold; calibrate it, and export it again"
        raise InvalidInput("no_threshold", reason)
    return probe
