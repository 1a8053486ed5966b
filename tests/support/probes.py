"""Forms as probes of two classes, with no job and no model."""

from probeserve.probes.probe import Probe
from probeserve.probes.running import RunningScore
from probeserve.probes.weights import Weights
from probeserve.tokens.vocabulary import Token

CARD = {
    "id": "probe_1",
    "layers": [1],
    "task": "classification",
    "labels": ["fine", "bad"],
    "positive_label": "bad",
    "threshold": {"value": 0.5, "label": "bad"},
    "max_tokens": 512,
    "overflow": "window",
    "roles": None,
}


def as_probe(form, damping=None, **card):
    return Probe(CARD | card, Weights(form, damping).to_bytes(), "cpu")


def running_score(probe, pieces, messages=None, **options):
    """`messages` has each token's message."""
    owners = messages or [None] * sum(map(len, pieces))
    tokens = [Token(0, at, at + 1, message) for at, message in enumerate(owners)]
    running = RunningScore(probe, tokens, **{"explains": False, "per_message": False} | options)
    for piece in pieces:
        running.feed(piece)
    return running


def running_output(probe, tokens):
    return float(probe.form.read(running_score(probe, [tokens]).snapshot().state))
