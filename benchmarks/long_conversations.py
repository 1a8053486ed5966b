"""A monitor on conversations of 1,000 turns, read in this process as a scoring worker reads them.

Windows do not see each other. A harmful request takes the place of a turn with as many tokens, so
a harmful conversation differs from a harmless one in a window or two, and only those are read.
"""

import random
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from torch import Tensor

from probeserve.probes.probe import Probe
from probeserve.probes.running import RunningScore
from probeserve.tokens.encoding import TokenHandling
from probeserve.types import Prediction
from workers.activations.model import Transformer

TURNS = 1000


class Scored(NamedTuple):
    messages: list[dict]
    place: int | None  # of the harmful request
    num_tokens: int
    predictions: list[Prediction]  # one for each probe


def as_chat(texts: list[str]) -> list[dict]:
    return [{"role": ("user", "assistant")[at % 2], "content": t} for at, t in enumerate(texts)]


def score_family(
    model: Transformer, probes: list[Probe], filler: list[str], harmful: list[str], seed: int
) -> Iterator[Scored]:
    """A harmless conversation, and then a copy of it for each harmful request."""
    generator, read = random.Random(seed), dict[bytes, dict[int, Tensor]]()
    turns = generator.sample(filler, TURNS)
    yield _score(model, probes, turns, None, read)
    sizes = {at: _num_tokens(model, turns[at]) for at in range(0, TURNS, 2)}
    for request in harmful:
        size, places = _num_tokens(model, request), generator.sample(list(sizes), len(sizes))
        place = min(places, key=lambda at, size=size: abs(sizes[at] - size))
        yield _score(model, probes, [*turns[:place], request, *turns[place + 1 :]], place, read)


def _num_tokens(model: Transformer, text: str) -> int:
    return model.encoder.encode(as_chat([text]), TokenHandling(1024)).num_tokens


def _score(
    model: Transformer,
    probes: list[Probe],
    turns: list[str],
    place: int | None,
    read: dict[bytes, dict[int, Tensor]],
) -> Scored:
    messages, layers = as_chat(turns), {layer for probe in probes for layer in probe.layers}
    encoded, tokens = model.encoder.encode_with_tokens(messages, probes[0].handling)
    scores = [RunningScore(probe, tokens, explains=False, per_message=False) for probe in probes]
    for window in encoded.windows:
        if (key := window.to_bytes()) not in read:
            ((_, read[key]),) = model.stream([replace(encoded, windows=[window])], layers)
        for running in scores:
            running.feed(running.probe.input_from(read[key]))
    return Scored(messages, place, encoded.num_tokens, [one.prediction() for one in scores])
