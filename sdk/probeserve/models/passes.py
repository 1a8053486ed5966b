"""What every forward pass promises: a window's activations do not depend on its batch."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from itertools import groupby
from typing import Any

from probeserve.models.network import rotary_switches
from probeserve.models.stream import ByLayer, join
from probeserve.tokens.encoding import Window


class ForwardPass(ABC):
    max_padding: float | None = None

    def __init__(self, config: Any) -> None:
        self._switches = rotary_switches(config)
        self.can_batch = True

    def __call__(self, windows: Sequence[Window], layers: Collection[int]) -> ByLayer:
        """For each layer, the windows' pooled tokens end to end."""
        if not self.can_batch:
            return join([self._run([window], layers) for window in windows])
        by_regime = groupby(windows, self.rope_regime)
        return join([self._run(list(group), layers) for _, group in by_regime])

    def rope_regime(self, window: Window) -> tuple[bool, ...]:
        """Windows in different regimes are rotated differently, and share no work."""
        return tuple(len(window.ids) > length for length in self._switches)

    @abstractmethod
    def _run(self, windows: Sequence[Window], layers: Collection[int]) -> ByLayer: ...
