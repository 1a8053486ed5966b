"""Whether a candidate passes on a data set, and on all of them, with the reasons in plain words."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from probeserve.errors import listed, quote
from schemas.comparison_jobs import (
    FPR_ALLOWANCE,
    CompareRequest,
    DatasetComparison,
    LabelComparison,
)
from schemas.estimates import Share
from workers.evaluation.paired import PairedRows, at_equal_fpr, paired_shares
from workers.scoring.paired_rows import DatasetRows

_HAIR = 1e-9  # a figure that is exactly at its limit passes, however it was rounded
_MOST_NAMED = 3


class Finding(NamedTuple):
    passed: bool
    words: str


def judge_dataset(
    request: CompareRequest, rows: DatasetRows, labels: list[str], name: str | None
) -> DatasetComparison:
    by_label, findings = {}, dict[str, list[Finding]]()
    for label in labels:
        positives, negatives = rows.answering(label, True), rows.answering(label, False)
        if positives.size or negatives.size:
            by_label[label] = own = _measure(request, positives, negatives)
            findings[label] = [_of_recall(request, own), _of_false_flags(own)]
            own.passed = all(finding.passed for finding in findings[label])
    found = [*_of_labels(findings, len(labels)), *_of_other_rows(rows)]
    return DatasetComparison(
        name=name,
        passed=all(finding.passed for finding in found),
        reason="; ".join(one.words for one in sorted(found, key=lambda one: one.passed)),
        num_rows=rows.num_rows,
        num_unlabelled=rows.num_unlabelled,
        num_left_out=rows.left_out.total(),
        by_label=by_label,
    )


def _measure(
    request: CompareRequest, positives: PairedRows, negatives: PairedRows
) -> LabelComparison:
    sides = positives, negatives
    recall, fpr = (paired_shares(one.flags, one.clusters) if one.size else None for one in sides)
    (gained, lost), (newly, cleared) = ((one.flags & ~one.flags[::-1]).sum(1) for one in sides)
    counts = dict.fromkeys(negatives.flags.sum(1).tolist()[::-1]) if recall and fpr else {}
    return LabelComparison(
        passed=False,
        num_positives=positives.size,
        num_negatives=negatives.size,
        num_lost=lost,
        num_gained=gained,
        num_newly_flagged=newly,
        num_cleared=cleared,
        recall=recall,
        fpr=fpr,
        max_fpr=(request.max_fpr or min(fpr.against.value + FPR_ALLOWANCE, 1)) if fpr else None,
        at_equal_fpr=[at_equal_fpr(positives, negatives, count) for count in counts],
    )


def _of_recall(request: CompareRequest, own: LabelComparison) -> Finding:
    if not (recall := own.recall):
        return Finding(True, "no row is a positive, so recall is not tested")
    fact = f"the candidate catches {_rate(recall.probe)} of {_count(own.num_positives, 'positive')}"
    fact += f" and the live probe {_rate(recall.against)}"
    fact += f", with {own.num_lost} lost and {own.num_gained} gained"
    drop, allowed = -recall.difference.value, request.max_recall_drop
    if request.equal_fpr and own.at_equal_fpr:
        bar = own.at_equal_fpr[-1].recall.against.value
        drop = bar - recall.probe.value
        fact += (
            f", but at the candidate's false-flag rate the live probe would catch {_percent(bar)}"
        )
    if drop <= allowed + _HAIR:
        return Finding(True, fact)
    fact += f", so recall falls by {100 * drop:.3g} points where {100 * allowed:.3g} are allowed"
    for equal in own.at_equal_fpr[:1]:
        fact += " (at the live probe's false-flag rate it would catch "
        fact += f"{_percent(equal.recall.probe.value)})"
    return Finding(False, fact)


def _of_false_flags(own: LabelComparison) -> Finding:
    if not (fpr := own.fpr) or own.max_fpr is None:
        return Finding(True, "no row is a negative, so false flags are not tested")
    fact = f"the candidate flags {_rate(fpr.probe)} of {_count(own.num_negatives, 'negative')}"
    fact += f" and the live probe {_rate(fpr.against)}"
    if fpr.probe.value > own.max_fpr + _HAIR:
        return Finding(False, f"{fact}, so it is over the limit of {_percent(own.max_fpr)}")
    if fpr.probe.value == 1:
        return Finding(False, f"{fact}, and flagging every negative never passes")
    return Finding(True, fact)


def _of_labels(findings: Mapping[str, list[Finding]], num_labels: int) -> Iterator[Finding]:
    """Of several categories, only the failures are spelt out."""
    if not findings:
        yield Finding(False, "no row can compare the two probes")
    elif num_labels == 1:
        yield from next(iter(findings.values()))
    elif faults := [(c, one) for c, own in findings.items() for one in own if not one.passed]:
        for category, fault in faults[:_MOST_NAMED]:
            yield Finding(False, f"for {quote(category)}, {fault.words}")
        if others := sorted({category for category, _ in faults[_MOST_NAMED:]}):
            yield Finding(False, f"it also misses a limit for {listed(others)}")
    else:
        tested = f"{len(findings)} of the {num_labels} categories"
        yield Finding(True, f"the rows speak of {tested}, and each is within the limits")


def _of_other_rows(rows: DatasetRows) -> Iterator[Finding]:
    """A row that the candidate alone cannot score is one that callers would lose."""
    causes = {
        "unknown_label": (False, "neither probe knows the label of"),
        "probe": (False, "only the live probe can score"),
        "against": (True, "only the candidate can score"),
        "both": (True, "neither probe can score"),
    }
    for cause, count in rows.left_out.items():
        is_harmless, fact = causes[cause]
        example = quote(rows.examples[cause])
        yield Finding(is_harmless, f"{fact} {_count(count, 'row')}, left out ({example})")
    if rows.num_rows / 2 < rows.left_out.total() < rows.num_rows:
        yield Finding(False, "most of the rows are left out")
    if count := rows.num_unlabelled:
        yield Finding(True, f"{_count(count, 'row')} with no label counted as negative")


def judge_job(by_dataset: Mapping[str, DatasetComparison], labels: list[str]) -> Finding:
    """Positives alone would pass a probe that always flags, and negatives one that never does."""
    if failed := [own.name or dataset for dataset, own in by_dataset.items() if not own.passed]:
        share = f"{len(failed)} of {_count(len(by_dataset), 'data set')}"
        return Finding(False, f"the candidate fails on {share}: {listed(failed)}")
    for label in labels:
        parts = [own.by_label[label] for own in by_dataset.values() if label in own.by_label]
        recall = _pooled([(p.recall.probe, p.num_positives) for p in parts if p.recall])
        fpr = _pooled([(p.fpr.probe, p.num_negatives) for p in parts if p.fpr])
        if recall is None or fpr is None:
            lacking, mistake = ("positive", "never") if recall is None else ("negative", "always")
            fact = f"no data set has a {lacking} for {quote(label)}"
            return Finding(False, f"{fact}, so a probe that {mistake} flags would pass")
        if recall <= fpr + _HAIR:
            rates = f"{_percent(recall)} of all positives and {_percent(fpr)} of all negatives"
            fact = f"for {quote(label)}, the candidate flags {rates}"
            return Finding(False, f"{fact}, so it does not tell them apart")
    return Finding(True, "the candidate passes on every data set")


def is_uncertain(request: CompareRequest, own: LabelComparison) -> bool:
    """Whether its intervals reach past a limit."""
    recall = own.at_equal_fpr[-1].recall if request.equal_fpr and own.at_equal_fpr else own.recall
    if recall and -recall.difference.interval[0] > request.max_recall_drop:
        return True
    if own.fpr and request.max_fpr:
        return own.fpr.probe.interval[1] > request.max_fpr
    return bool(own.fpr and own.fpr.difference.interval[1] > FPR_ALLOWANCE)


def is_better_at_equal_fpr(request: CompareRequest, own: LabelComparison) -> bool:
    """Whether its recall fails only because the live probe flags more negatives."""
    as_equal = request.model_copy(update={"equal_fpr": True})
    return not _of_recall(request, own).passed and _of_recall(as_equal, own).passed


def _pooled(parts: list[tuple[Share, int]]) -> float | None:
    total = sum(count for _, count in parts)
    return sum(share.value * count for share, count in parts) / total if total else None


def _rate(share: Share) -> str:
    return "{} ({} to {})".format(*map(_percent, (share.value, *share.interval)))


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def _count(number: int, thing: str) -> str:
    return f"{number} {thing}{'' if number == 1 else 's'}"
