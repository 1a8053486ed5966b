"""What the log keeps of a check."""

import random
from collections.abc import Mapping
from typing import Any, NamedTuple, cast

from probeserve.messages import strings_of
from probeserve.tags.strings import Place
from probeserve.types import Threshold
from schemas.decisions import MAX_LOGGED_TAGS, Outcome, RuleOutcome
from schemas.guards import CheckReply, RuleResult, Scalar
from schemas.probes import ProbeCard
from schemas.scoring import Peak, Prediction
from schemas.tags import FoundTag
from schemas.texts import Content
from service.guarding.verdicts import MEDIA_UNREAD, Judging
from store.guards.writing import Entry


class _Kept(NamedTuple):
    content: Content | None = None
    masked_places: frozenset[Place] = frozenset()  # offsets into these strings no longer hold

    def has_unchanged(self, at: Peak | FoundTag) -> bool:
        return bool(self.content) and Place(at.message, at.field) not in self.masked_places


def entry_of(
    judging: Judging, reply: CheckReply, metadata: Mapping[str, Scalar], stream: str | None
) -> Entry:
    guard = judging.guard
    rules = tuple(
        RuleOutcome(rule=rule, status=result.status, error=result.error and result.error.code)
        for rule, result in zip(guard.rules, reply.rules, strict=True)
    )
    outcome = Outcome(
        guard_id=guard.current.id, version=reply.version, action=reply.action, rules=rules
    )
    rate = _sampling_rate(judging, reply, outcome)
    kept = _keep(judging) if random.random() < rate else _Kept()
    scores = [
        _score(guard.cards[result.probe], result, judging.scored.predictions.get(at), kept)
        for at, result in enumerate(reply.rules)
    ]
    codes = list(dict.fromkeys(warning.code for warning in reply.warnings))
    is_masked = bool(kept.masked_places)
    return Entry(reply.id, outcome, stream, scores, metadata, codes, kept.content, rate, is_masked)


def _sampling_rate(judging: Judging, reply: CheckReply, outcome: Outcome) -> float:
    log = judging.guard.policy.log
    has_text = any(result.prediction for result in reply.rules) or outcome.has_failed
    cannot_be_masked = not log.unmasked and any(
        result.action == "mask" and result.error not in (None, MEDIA_UNREAD)  # no media is kept
        for result in reply.rules
    )
    can_be_kept = judging.is_readable and has_text and not cannot_be_masked
    return log.sampling_rate(outcome.num_flags > 0) if can_be_kept else 0


def _keep(judging: Judging) -> _Kept:
    """Masked whatever the action was, since a blocked text holds the same passages."""
    if judging.guard.policy.log.unmasked or not judging.tags_to_mask:
        return _Kept(judging.received.content)
    return _Kept(judging.masked_as_read, frozenset(map(Place.of, judging.tags_to_mask)))


def _score(
    card: ProbeCard, result: RuleResult, as_read: Prediction | None, kept: _Kept
) -> dict[str, Any]:
    """A `RuleScore`, without its empty fields."""
    if not (as_read and result.prediction and (chances := as_read.probabilities)):
        return {}
    if card.tag_threshold:
        tagged = _tags(result.prediction, as_read, kept)
        return _likeliest(as_read, chances) | {"threshold": card.tag_threshold.value} | tagged
    thresholds = {one.label: one.value for one in card.all_thresholds}
    label = _leading_label(card, as_read)
    even = 0.5 if card.head.categories or len(card.labels) == 2 else None
    score = {"label": label, "score": chances[label], "threshold": thresholds.get(label, even)}
    if result.prediction.peak and as_read.peak:
        score["peak"] = result.prediction.peak.model_dump(exclude_none=True)
        if kept.content and kept.has_unchanged(as_read.peak):
            place = as_read.peak.model_dump(exclude_none=True)
            score["passage"] = place | {"text": _text_at(kept.content, as_read.peak)}
    return score


def _likeliest(found: Prediction, chances: dict[str, float]) -> dict[str, Any]:
    """A tag's score is of all labels together, which is what the threshold applies to."""
    pairs = [(tag.label, tag.score) for tag in found.tags or ()] or list(chances.items())
    label, score = max(pairs, key=lambda pair: pair[1])
    return {"label": label, "score": score}


def _tags(as_sent: Prediction, as_read: Prediction, kept: _Kept) -> dict[str, Any]:
    found = {"tags": as_sent.tags or []}
    found["kept_tags"] = [tag for tag in as_read.tags or () if kept.has_unchanged(tag)]
    lists = {key: [t.model_dump() for t in own[:MAX_LOGGED_TAGS]] for key, own in found.items()}
    return {"num_tags": len(found["tags"])} | {key: own for key, own in lists.items() if own}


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
