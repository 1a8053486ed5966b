"""How a new probe would surprise a program that calls an alias. A mere gain does not count."""

from collections.abc import Iterator

from probeserve.errors import quote
from schemas.base import Notice, notice
from schemas.probes import ProbeCard, Threshold
from schemas.tags import TagThreshold


def differences(old: ProbeCard, new: ProbeCard) -> list[Notice]:
    """At most one for each code. Its message is a clause, for the caller's own sentence."""
    labels = list(_of_labels(old, new))
    by_code = {
        "alias_labels_differ": labels,
        "alias_flags_differ": [] if labels else list(_of_flags(old, new)),
        "alias_reading_differs": list(_of_reading(old, new)),
    }
    return [notice(code, "; ".join(facts)) for code, facts in by_code.items() if facts]


def _of_labels(old: ProbeCard, new: ProbeCard) -> Iterator[str]:
    is_same_kind = old.head.is_per_token == new.head.is_per_token
    if old.labels != new.labels and is_same_kind:
        now, before = (quote(card.labels) if card.labels else "none" for card in (new, old))
        yield f"the new probe's labels are {now}, and were {before}"
    elif old.task != new.task:
        yield f"the new probe's task is {new.task}, and was {old.task}"


def _of_flags(old: ProbeCard, new: ProbeCard) -> Iterator[str]:
    if old.tag_threshold and new.tag_threshold:
        now, before = _tag_setting(new.tag_threshold), _tag_setting(old.tag_threshold)
        if now != before:
            yield f"the new probe tags at {now}, and the old one at {before}"
        if old.calibrated_from and old.tag_threshold.target_recall and not new.calibrated_from:
            yield "the new probe is not calibrated on your rows"
    elif old.all_thresholds and not new.all_thresholds:
        yield "the new probe has no threshold, so it flags nothing"
    elif old.positive_label not in (None, new.positive_label):
        now = quote(new.positive_label) if new.positive_label else "no label"
        yield f"the new probe flags {now}, not {quote(old.positive_label)}"
    elif old.all_thresholds:
        pairs = zip(old.all_thresholds, new.all_thresholds, strict=False)
        changes = (list(_of_threshold(*pair)) for pair in pairs)
        yield from next(filter(None, changes), [])  # one category stands for all
        was_set_on_traffic = old.calibrated_from and any(t.target_fpr for t in old.all_thresholds)
        if was_set_on_traffic and not new.calibrated_from:
            yield "the new probe is not calibrated on your traffic"
    if old.is_monitor and not new.is_monitor:
        yield "the new probe is not a monitor"


def _of_threshold(old: Threshold, new: Threshold) -> Iterator[str]:
    now, before = (_setting("target_fpr", t.target_fpr, t.value) for t in (new, old))
    if now != before:
        yield f"the new probe flags {quote(new.label)} at {now}, and the old one at {before}"
    if old.review_value is None:
        return
    now, before = (_setting("review_fpr", t.review_fpr, t.review_value) for t in (new, old))
    if new.review_value is None:
        yield f"the new probe has no review band for {quote(new.label)}"
    elif now != before:
        yield f"the new probe's review band starts at {now}, and started at {before}"


def _setting(name: str, rate: float | None, value: float | None) -> str:
    """A measured threshold differs from probe to probe, so it is known by its rate."""
    return f"a {name} of {rate}" if rate else f"a stated {value}"


def _tag_setting(threshold: TagThreshold) -> str:
    if threshold.num_tags and not threshold.target_recall:
        return "the best F1"
    return _setting("target_recall", threshold.target_recall, threshold.value)


def _of_reading(old: ProbeCard, new: ProbeCard) -> Iterator[str]:
    if (old.model, old.revision) != (new.model, new.revision):
        now, before = (f"{card.model}@{card.revision}" for card in (new, old))
        yield f"the new probe reads other model weights: {now}, not {before}"
    now, before = (", ".join(sorted(set(card.roles or ()))) or "all" for card in (new, old))
    if now != before:
        yield f"the new probe's roles are {now}, and were {before}"
    if new.overflow not in (old.overflow, "window"):
        yield f"the new probe's overflow is {new.overflow}, and was {old.overflow}"
    if new.max_tokens < old.max_tokens:
        yield f"the new probe's max_tokens is {new.max_tokens}, and was {old.max_tokens}"
