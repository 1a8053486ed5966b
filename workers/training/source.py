"""Where a training job's activations come from."""

from collections.abc import Sequence
from dataclasses import dataclass

from probeserve.tokens.encoding import Encoded
from workers.activations.cache import ActivationCache
from workers.activations.extraction import Extraction
from workers.activations.model import Transformer


@dataclass
class ActivationSource:
    model: Transformer
    cache: ActivationCache
    texts: Sequence[Encoded]
    keeps_tokens: bool
    memory_bytes: int
    _latest: Extraction | None = None

    def extraction(self, layers: Sequence[int]) -> Extraction:
        if not (self._latest and self._latest.layers == layers):
            self._latest = Extraction(self.model, self.cache, self.texts, layers, self.keeps_tokens)
        return self._latest
