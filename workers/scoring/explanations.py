"""Exact token contributions, at the caller's own character offsets."""

from collections.abc import Sequence

from torch import Tensor

from probeserve.probes.forms.base import Form
from probeserve.tokens.vocabulary import Token
from schemas.scoring import Explanation, Span


def explain(
    probe: Form, activations: Tensor, tokens: Sequence[Token], labels: list[str], index: int
) -> Explanation:
    # With two classes the one output is the log-odds of the second.
    column, sign = (0, 2 * index - 1) if len(labels) == 2 else (index, 1)
    contributions = (sign * probe.contributions(activations)[:, column]).tolist()
    # Every token replaced by the mean: a single token would lack the signature's longer tuples.
    flattened = activations.mean(0).expand_as(activations)
    mean_term = sign * float(probe.contributions(flattened)[:, column].sum())
    bias, total = sign * float(probe.bias[column]), sum(contributions)
    return Explanation(
        label=labels[index] if labels else None,
        output=bias + total,
        bias=bias,
        spans=_spans(tokens, contributions),
        mean_term=mean_term,
        within_text_term=total - mean_term,
    )


def _spans(tokens: Sequence[Token], contributions: Sequence[float]) -> list[Span]:
    """Tokens that share a character, as the bytes of an emoji do, become one span."""
    spans: list[Span] = []
    for token, contribution in zip(tokens, contributions, strict=True):
        if spans and spans[-1].message == token.message and token.start < spans[-1].end:
            spans[-1].end = max(spans[-1].end, token.end)
            spans[-1].contribution += contribution
        else:
            where = {"start": token.start, "end": token.end, "message": token.message}
            spans.append(Span.model_validate({**where, "contribution": contribution}))
    return spans
