"""Exact token contributions, at the caller's own character offsets."""

from collections.abc import Sequence

from torch import Tensor

from probeserve.probes.heads.base import Side
from probeserve.probes.peaks import place_of
from probeserve.probes.probe import Probe
from probeserve.tokens.vocabulary import Token
from probeserve.types import Explanation, Span


def explain(
    probe: Probe, activations: Tensor, sides: Sequence[Side], tokens: Sequence[Token]
) -> dict[Side, Explanation]:
    form, found = probe.form, {}
    by_token = form.contributions(activations)
    # Every token replaced by the mean: a single token would lack the signature's longer tuples.
    mean_terms = form.contributions(activations.mean(0).expand_as(activations)).sum(0)
    for side in sides:
        output, sign = side
        contributions = (sign * by_token[:, output]).tolist()
        mean_term = sign * float(mean_terms[output])
        bias, total = sign * float(form.bias[output]), sum(contributions)
        found[side] = Explanation(
            output=bias + total,
            bias=bias,
            spans=_spans(tokens, contributions),
            mean_term=mean_term,
            within_text_term=total - mean_term,
        )
        if label := probe.head.label_of(side):
            found[side]["label"] = label
    return found


def _spans(tokens: Sequence[Token], contributions: Sequence[float]) -> list[Span]:
    """Tokens that share a character, as the bytes of an emoji do, become one span."""
    spans: list[Span] = []
    for token, contribution in zip(tokens, contributions, strict=True):
        place = (spans[-1].get("message"), spans[-1].get("field")) if spans else None
        is_beside = place == (token.message, token.field)
        if is_beside and spans[-1]["start"] <= token.start < spans[-1]["end"]:
            spans[-1]["end"] = max(spans[-1]["end"], token.end)
            spans[-1]["contribution"] += contribution
        else:
            spans.append({**place_of([token]), "contribution": contribution})
    return spans
