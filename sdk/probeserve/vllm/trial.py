"""A fixed sample through the running engine, before it takes requests.

A probe's damping holds the mean of that sample's tokens, as the service computed it. Other weights
give another mean, and so does a model whose layers vLLM numbers or gives out in another way.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from probeserve.errors import InvalidInput
from probeserve.models.sample import sample_windows
from probeserve.probes.damping import MOST_SINKS
from probeserve.tokens.encoding import Window
from probeserve.vllm.probes import ROW_TYPE, ServedProbes, blamed
from probeserve.vllm.replies import Reply, Scorer

# Of the mean's length. In SmolLM2, bf16 moves it by under .01, and the next layer or the base
# model's weights by .07 or more.
_MOST_DISTANCE = 0.05

Step = tuple[bytes, list[int]]  # the rows of what the model read, and the token that it chose


class Trial:
    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        self.windows = sample_windows(scorer.encoder)

    def check(self, steps: Sequence[list[Step]], allows_other_weights: bool) -> list[str]:
        """Of each window's steps. Returns the warnings."""
        pooled = np.concatenate(list(map(self._pooled, self.windows, steps)))
        warnings = []
        for name, layer, distance in _distances(self._scorer.probes, pooled):
            if distance <= _MOST_DISTANCE:
                continue
            fact = (
                f"on a fixed sample, layer {layer} is {distance:.0%} from what it was in training"
            )
            reason = f"{fact}, so the probe's scores may mean nothing"
            if not allows_other_weights:
                advice = "serve the model that it was trained on, or pass --allow-other-weights"
                raise blamed(InvalidInput("activations_differ", f"{reason}; {advice}"), name)
            warnings.append(f"activations_differ: --probe {name}: {reason}")
        return warnings

    def _pooled(self, window: Window, steps: list[Step]) -> np.ndarray:
        """Once they have been scored as a request's would be."""
        ids = list(window.ids)
        reply = Reply(self._scorer, ids, self._scorer.read(ids, None), max_tokens=None)
        for step in steps:
            reply.take(*step)
        for name, prediction in reply.predictions.items():
            if error := prediction.get("error"):
                reason = f"it could not score a sample text: {error['message']}"
                raise blamed(InvalidInput("vllm_unsupported", reason), name)
        of_prompt, _ = steps[0]
        return np.frombuffer(of_prompt, ROW_TYPE).reshape(len(ids), -1)[list(window.pooled)]


def _distances(probes: ServedProbes, rows: np.ndarray) -> Iterator[tuple[str, int, float]]:
    """For each probe and layer, estimated along the sketch's random directions."""
    for name, (probe, *_) in probes.by_name.items():
        assert probe.damping
        for layer, typical, limit in zip(
            probe.layers, probe.damping.typical, probe.damping.limit.tolist(), strict=True
        ):
            sketch = rows[:, probes.sketch_columns[layer]]
            norms, along = sketch[:, 0], sketch[:, 1:]
            is_ordinary = norms <= min(limit, np.sort(norms)[-1 - MOST_SINKS])
            mean = along[is_ordinary if is_ordinary.any() else slice(None)].mean(0)
            gaps = mean - (typical @ probes.directions).numpy()
            yield name, layer, float(np.sqrt(np.mean(gaps**2)) / typical.norm().item())
