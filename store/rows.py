"""Rows as they are stored, in batches of bounded size. A reader makes them without a database."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from probeserve.errors import InvalidInput, listed, quote
from probeserve.labels import Truth
from probeserve.types import Advice
from schemas.datasets import MAX_CATEGORIES, MAX_COUNTS, LabelSummary, Row, plain_tags
from schemas.texts import count_chars, fingerprint, plain_span
from schemas.uploads import NONE

StoredRow = dict[str, Any]

ROWS_AT_ONCE, _CHARS_AT_ONCE = 2000, 4_000_000
_CHARS_A_TAG = 64


def in_batches(rows: Iterable[Row]) -> Iterator[list[StoredRow]]:
    batch, num_chars = [], 0
    for row in rows:
        optional = {
            "span": plain_span(row.span),
            "labels": row.labels,
            "tags": plain_tags(row.tags),
            "line": row.line,
            "kept": row.metadata or None,
        }
        stored = row.model_dump(exclude={"metadata"}) | optional
        batch.append(stored | {"fingerprint": fingerprint(row.content)})
        num_chars += count_chars(row.content) + sum(map(len, row.labels or ())) + row.num_kept_chars
        num_chars += _CHARS_A_TAG * len(row.tags or ())
        if len(batch) == ROWS_AT_ONCE or num_chars >= _CHARS_AT_ONCE:
            yield batch
            batch, num_chars = [], 0
    if batch:
        yield batch


def stored_truth(truth: Truth | None) -> StoredRow:
    is_one = isinstance(truth, str)
    return {"label": truth if is_one else None, "labels": None if is_one else truth}


def summarise_labels(
    counts: Counter[str], num_distinct: int | None = None, multi_label: bool = False
) -> LabelSummary:
    return LabelSummary(
        num_distinct=num_distinct or len(counts),
        counts=dict(counts.most_common(MAX_COUNTS)),
        multi_label=multi_label,
    )


def count_tags(counts: Counter[str], labels: Iterable[str]) -> None:
    """Adds one row's."""
    counts.update(labels)
    if len(counts) > MAX_CATEGORIES:
        reason = f"the tags have over {MAX_CATEGORIES} labels, such as {listed(counts)}"
        raise InvalidInput("too_many_labels", reason)


def with_tags(of_labels: LabelSummary, tag_counts: Counter[str]) -> LabelSummary:
    """The tags come first, since they are what a job learns by default."""
    summary = summarise_labels(tag_counts, multi_label=of_labels.multi_label)
    return summary.model_copy(update={"tagging": True, "label_counts": of_labels.counts or None})


def check_num_rows(count: int, limit: int) -> None:
    if count > limit:
        reason = f"a data set holds at most {limit} rows; received more"
        raise InvalidInput("too_many_rows", reason)


def straddling(group: str, splits: set[str], at: int, place: str | None) -> InvalidInput:
    """`place` is that of row `at` in the file that is being uploaded, if any."""
    reason = f"group {quote(group)} has rows in both {' and '.join(sorted(splits))}"
    advice = [Advice(option=f"{role}_column", value=NONE) for role in ("group", "split") if place]
    field = f"rows[{at}].split"
    return InvalidInput("group_straddles_split", f"{place or field}: {reason}", field, advice)
