"""A fixed sample through a model, to learn what an ordinary token is at each layer."""

from collections.abc import Collection, Iterable
from contextlib import suppress

import torch

from probeserve.errors import InvalidInput
from probeserve.models.passes import ForwardPass
from probeserve.models.stream import ByLayer, join
from probeserve.probes.damping import Damping
from probeserve.tokens.encoding import Encoded, Encoder, TokenHandling, Window

# At some layers a text's first token is large, or "the" is. Here they recur, and so are ordinary.
# A change outdates the activation cache, and moves older probes' scores on texts with a sink.
_TEXTS = (
    "The ferry left at seven, although the harbour and the hills were grey with the fog.",
    'Maria counted 42 passengers on the deck. "Will we be late?" a boy at the rail asked her.',
    "I loved the first half of the film, but the ending was dull! It is not one of the best.",
    "Please summarise the report, and explain why the price of the land rose by 4.5% in March.",
    "What does this do?\n\ndef area(width, height):\n    return width * height",
    "Le train arrive demain matin. Das Wetter bleibt kalt.",
    "ACGTTGCAGGCTAACGTCATGA MKVLWEHSPDRFNQIY",  # for vocabularies of DNA or of proteins
)
_HANDLING = TokenHandling(max_tokens=32)


@torch.no_grad()
def ordinary_tokens(forward: ForwardPass, encoder: Encoder, layers: Collection[int]) -> ByLayer:
    return join([forward(text.windows, layers) for text in encodable(encoder, _TEXTS, _HANDLING)])


def sample_windows(encoder: Encoder) -> list[Window]:
    return [window for text in encodable(encoder, _TEXTS, _HANDLING) for window in text.windows]


def encodable(encoder: Encoder, texts: Iterable[str], handling: TokenHandling) -> list[Encoded]:
    """A vocabulary may have no token for some of a fixed sample's texts."""
    found = []
    for text in texts:
        with suppress(InvalidInput):
            found.append(encoder.encode(text, handling))
    return found


def damping_for_older_probes(sample: ByLayer) -> dict[int, Damping]:
    return {layer: Damping.measure(x, keeps_common_sinks=True) for layer, x in sample.items()}
