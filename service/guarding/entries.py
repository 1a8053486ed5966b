"""What the log keeps of a check."""

import random
from collections.abc import Mapping
from typing import Any, cast

from probeserve.messages import strings_of
from probeserve.types import Threshold
from schemas.decisions import Outcome, RuleOutcome
from schemas.guards import CheckReply, RuleResult, Scalar
from schemas.probes import ProbeCard
from schemas.scoring import Peak, Prediction
from schemas.texts import Content
from service.guarding.verdicts import Judging
from store.guards.writing import Entry


def entry_of(
    judging: Judging, reply: CheckReply, metadata: Mapping[str, Scalar], stream: str | None
) -> Entry:
    guard, content = judging.guard, judging.received.content
    rules = tuple(
        RuleOutcome(rule=rule, status=result.status, error=result.error and result.error.code)
        for rule, result in zip(guard.rules, reply.rules, strict=True)
    )
    outcome = Outcome(
        guard_id=guard.current.id, version=reply.version, action=reply.action, rules=rules
    )
    has_text = any(result.prediction for result in reply.rules) or outcome.has_failed
    can_be_kept = judging.is_readable and has_text
    rate = guard.policy.log.sampling_rate(outcome.num_flags > 0) if can_be_kept else 0
    kept = content if random.random() < rate else None
    scores = [
        _score(guard.cards[result.probe], result, judging.scored.predictions.get(at), kept)
        for at, result in enumerate(reply.rules)
    ]
    codes = list(dict.fromkeys(warning.code for warning in reply.warnings))
    return Entry(reply.id, outcome, stream, scores, metadata, codes, kept, rate)


def _score(
    card: ProbeCard, result: RuleResult, as_read: Prediction | None, kept: Content | None
) -> dict[str, Any]:
    """A `RuleScore`, without its empty fields."""
    if not (as_read and result.prediction and (chances := as_read.probabilities)):
        return {}
    thresholds = {one.label: one.value for one in card.all_thresholds}
    label = _leading_label(card, as_read)
    even = 0.5 if card.head.categories or len(card.labels) == 2 else None
    score = {"label": label, "score": chances[label], "threshold": thresholds.get(label, even)}
    if result.prediction.peak and as_read.peak:
        score["peak"] = result.prediction.peak.model_dump(exclude_none=True)
        if kept:
            place = as_read.peak.model_dump(exclude_none=True)
            score["passage"] = place | {"text": _text_at(kept, as_read.peak)}
    return score


def _leading_label(card: ProbeCard, found: Prediction) -> str:
    """Of several categories, the one that the prediction's `peak` is for."""
    if len(card.sought) == 1:
        return card.sought[0]
    head, thresholds = card.head, [cast(Threshold, vars(one)) for one in card.all_thresholds]
    return str(head.label_of(head.winner(head.read(found.as_dict()), thresholds)))


def _text_at(content: Content, peak: Peak) -> str:
    if not isinstance(content, str):
        strings = strings_of(content[peak.message or 0])
        content = next((string.text for string in strings if string.field == peak.field), "")
    return content[peak.start : peak.end]
