"""Exact token contributions, at the caller's own character offsets."""

from collections.abc import Sequence

from torch import Tensor

from probeserve.probes.probe import Probe
from probeserve.tokens.vocabulary import Token
from probeserve.types import Explanation, Span


def explain(probe: Probe, activations: Tensor, outputs: Tensor, tokens: list[Token]) -> Explanation:
    form, head = probe.form, probe.head
    output, sign = side = head.winner(outputs.tolist())
    contributions = (sign * form.contributions(activations)[:, output]).tolist()
    # Every token replaced by the mean: a single token would lack the signature's longer tuples.
    flattened = activations.mean(0).expand_as(activations)
    mean_term = sign * float(form.contributions(flattened)[:, output].sum())
    bias, total = sign * float(form.bias[output]), sum(contributions)
    explanation = Explanation(
        output=bias + total,
        bias=bias,
        spans=_spans(tokens, contributions),
        mean_term=mean_term,
        within_text_term=total - mean_term,
    )
    if label := head.label_of(side):
        explanation["label"] = label
    return explanation


def _spans(tokens: Sequence[Token], contributions: Sequence[float]) -> list[Span]:
    """Tokens that share a character, as the bytes of an emoji do, become one span."""
    spans: list[Span] = []
    for token, contribution in zip(tokens, contributions, strict=True):
        if spans and spans[-1].get("message") == token.message and token.start < spans[-1]["end"]:
            spans[-1]["end"] = max(spans[-1]["end"], token.end)
            spans[-1]["contribution"] += contribution
        else:
            spans.append({"start": token.start, "end": token.end, "contribution": contribution})
            if token.message is not None:
                spans[-1]["message"] = token.message
    return spans
