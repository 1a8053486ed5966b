"""Reasons to doubt a tagging job's tags, or its threshold."""

from collections.abc import Iterator, Sequence

from planning.plans import Plan
from probeserve.types import Advice
from schemas.base import Notice, notice
from schemas.probes import ProbeCard
from workers.evaluation.tag_thresholds import recall_warnings
from workers.fitting.tags.texts import TaggedText

_MANY_INSIDE_WORDS = 0.05


def tag_warnings(plan: Plan, texts: Sequence[TaggedText], best: ProbeCard) -> Iterator[Notice]:
    if not texts:
        return
    total = sum(len(row.tags or ()) for row in plan.rows)
    if unread := [at for at, text in enumerate(texts) if text.num_unread]:
        count = sum(text.num_unread for text in texts)
        fact = f"{count} of {total} tags are in text that was cut or not pooled"
        effect = "they teach nothing, and count as missed"
        advice = Advice(option="roles"), Advice(option="overflow", value="window")
        yield notice(
            "tags_not_pooled", f"{fact}, such as in {plan.field(unread[0])}; {effect}", *advice
        )
    if (count := sum(text.num_inside_words for text in texts)) > _MANY_INSIDE_WORDS * total:
        first = next(at for at, text in enumerate(texts) if text.num_inside_words)
        fact = f"{count} of {total} tags begin or end inside a word, such as in {plan.field(first)}"
        effect = "a probe tags whole words, so check that the offsets count code points"
        yield notice("tags_inside_words", f"{fact}; {effect}")
    if best.tag_threshold and best.validation:
        recall = best.validation.metrics["char_recall"].value
        yield from recall_warnings(best.tag_threshold, recall, "validation rows")
