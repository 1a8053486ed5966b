"""What a stored data set's labels come to, and what may be wrong with them."""

import json
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby

from sqlalchemy import Text, cast, func, select
from sqlalchemy.orm import Session

from probeserve.errors import InvalidInput, listed, quote
from probeserve.labels import answers, applying, as_number, named
from schemas.base import Notice, notice
from schemas.datasets import MAX_CATEGORIES, LabelSummary
from schemas.rows import truth_of
from schemas.texts import squeeze
from store.rows import ROWS_AT_ONCE, count_tags, summarise_labels, with_tags
from store.tables import RowRecord

_MAX_SPELLINGS, _MAX_NAMED = 10_000, 10
_TAGGED_AT_ONCE = 100  # each row may have thousands
_BY_TEXT = RowRecord.fingerprint, cast(RowRecord.span, Text)  # spans may differ in label


def check_labels(
    session: Session, dataset_id: str, is_upload: bool
) -> tuple[LabelSummary, list[Notice]]:
    """Only an upload's rows are named by their lines. Those of others may be of several files."""
    several = select(RowRecord.position).filter_by(dataset_id=dataset_id)
    first_with_several = session.scalar(several.where(RowRecord.labels.is_not(None)).limit(1))
    if first_with_several is None:
        counts, num_distinct = _count_classes(session, dataset_id)
        summary = summarise_labels(counts, num_distinct=num_distinct)
        conflicting = _with_other_classes(session, dataset_id)
    else:
        counts = _count_categories(session, dataset_id)
        summary = summarise_labels(counts, multi_label=True)
        conflicting = _with_other_categories(session, dataset_id)
    lines = _lines_of(session, dataset_id, conflicting[:_MAX_NAMED]) if is_upload else []
    warnings = [*_conflict_warning(conflicting, lines), *spelling_warnings(counts)]
    if (tag_counts := _count_tags(session, dataset_id)) is None:
        return summary, warnings
    return with_tags(summary, tag_counts), [*warnings, *spelling_warnings(tag_counts)]


def may_have(session: Session, dataset_id: str, label: str) -> bool:
    """Whether a row has this label, or has categories, which are not searched."""
    is_possible = (RowRecord.label == label) | RowRecord.labels.is_not(None)
    rows = select(RowRecord.position).filter_by(dataset_id=dataset_id).where(is_possible)
    return session.scalar(rows.limit(1)) is not None


def may_have_tag(session: Session, dataset_id: str, label: str) -> bool:
    """Whether the label stands, as a string, in the JSON of some row's tags."""
    is_there = cast(RowRecord.tags, Text).contains(json.dumps(label), autoescape=True)
    rows = select(RowRecord.position).filter_by(dataset_id=dataset_id).where(is_there)
    return session.scalar(rows.limit(1)) is not None


def _count_classes(session: Session, dataset_id: str) -> tuple[Counter[str], int]:
    """The commonest, and how many there are: a regression may have a label for each row."""
    labelled = select(RowRecord.label, func.count()).where(RowRecord.dataset_id == dataset_id)
    labelled = labelled.where(RowRecord.label.is_not(None)).group_by(RowRecord.label)
    commonest = labelled.order_by(func.count().desc(), func.min(RowRecord.position))
    counts = {str(label): n for label, n in session.execute(commonest.limit(_MAX_SPELLINGS))}
    distinct = session.scalar(select(func.count()).select_from(labelled.subquery())) or 0
    return Counter(counts), distinct


def _count_categories(session: Session, dataset_id: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    query = select(RowRecord.label, RowRecord.labels).filter_by(dataset_id=dataset_id)
    query = query.order_by(RowRecord.position).execution_options(yield_per=ROWS_AT_ONCE)
    with session.execute(query) as rows:
        for row in rows:
            truth = truth_of(*row) or []
            counts.update(dict.fromkeys(named(truth), 0))
            counts.update(applying(truth))
            if len(counts) > MAX_CATEGORIES:
                reason = f"the rows name over {MAX_CATEGORIES} categories, such as "
                raise InvalidInput("too_many_labels", reason + quote(list(counts)))
    return counts


def _count_tags(session: Session, dataset_id: str) -> Counter[str] | None:
    """None if no row has `tags`."""
    counts, is_tagged = Counter[str](), False
    query = select(RowRecord.tags).filter_by(dataset_id=dataset_id)
    query = query.where(RowRecord.tags.is_not(None)).order_by(RowRecord.position)
    with session.execute(query.execution_options(yield_per=_TAGGED_AT_ONCE)) as rows:
        for (tags,) in rows:
            is_tagged = True
            count_tags(counts, (tag["label"] for tag in tags or ()))
    return counts if is_tagged else None


def _with_other_classes(session: Session, dataset_id: str) -> list[int]:
    is_ours = RowRecord.dataset_id == dataset_id
    texts = select(RowRecord.fingerprint).where(is_ours).group_by(*_BY_TEXT)
    texts = texts.having(func.min(RowRecord.label) != func.max(RowRecord.label))
    if not session.scalar(texts.limit(1)):
        return []
    low, high = (f(RowRecord.label).over(partition_by=_BY_TEXT) for f in (func.min, func.max))
    rows = select(RowRecord.position, (low != high).label("differ")).where(is_ours).subquery()
    return sorted(session.scalars(select(rows.c.position).where(rows.c.differ)))


def _with_other_categories(session: Session, dataset_id: str) -> list[int]:
    """Rows of one text conflict where one says yes and another no. An unknown says neither."""
    is_ours = RowRecord.dataset_id == dataset_id
    repeated = select(RowRecord.fingerprint).where(is_ours).group_by(RowRecord.fingerprint)
    query = select(*_BY_TEXT, RowRecord.position, RowRecord.label, RowRecord.labels)
    query = query.where(is_ours, RowRecord.fingerprint.in_(repeated.having(func.count() > 1)))
    query = query.order_by(*_BY_TEXT).execution_options(yield_per=ROWS_AT_ONCE)
    found: list[int] = []
    for _, rows in groupby(session.execute(query), lambda row: row[:2]):
        truths = {row.position: truth_of(row.label, row.labels) for row in rows}
        known = [truth for truth in truths.values() if truth is not None]
        affirmed = {category for truth in known for category in applying(truth)}
        if any(False in answers(truth, affirmed) for truth in known):
            found += truths
    return sorted(found)


def _lines_of(session: Session, dataset_id: str, positions: list[int]) -> list[int | None]:
    lines = select(RowRecord.line).filter_by(dataset_id=dataset_id).order_by(RowRecord.line)
    return list(session.scalars(lines.where(RowRecord.position.in_(positions)).distinct()))


def _conflict_warning(positions: list[int], lines: list[int | None]) -> Iterator[Notice]:
    if positions:
        where = f"see lines {listed(lines)}" if lines else f"rows {quote(positions)}"
        fact = f"{len(positions)} rows repeat a text under another label"
        yield notice("conflicting_labels", f"{fact}, so no probe can get them all right: {where}")


def spelling_warnings(labels: Iterable[str]) -> Iterator[Notice]:
    spellings: dict[object, set[str]] = defaultdict(set)
    for label in labels:
        number = as_number(label)
        word = squeeze(unicodedata.normalize("NFKC", label)).strip(".,;:'\"")
        spellings[word if number is None else number].add(label)
    if alike := sorted(sorted(group) for group in spellings.values() if len(group) > 1):
        message = f"the labels {listed(alike[0])} look alike but are separate classes"
        yield notice("similar_labels", message)
