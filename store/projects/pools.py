"""Loading a project's rows as the arrays that a ranking reads."""

import hashlib
import json
from collections.abc import Iterator

import numpy as np
from sqlalchemy import select

from labelling.pool import Pool
from store import datasets
from store.database import Database
from store.projects import records, sources, vectors
from store.tables import RowRecord, SourceRecord

_ROWS_AT_ONCE = 20_000
_ROW = np.dtype(
    [
        ("text", np.int64),
        ("group", np.int64),
        ("weight", float),
        ("in_pool", bool),
        ("is_test", bool),
    ]
)


def load(database: Database, project_id: str) -> Pool:
    with database() as session:
        own = sources.of(session, project_id)
    rows = np.fromiter((row for source in own for row in _read_keys(database, source)), _ROW)
    parts: vectors.Tensors = {}
    for start, chunk in vectors.read(database, project_id, "features"):
        for name, part in chunk.items():
            if name not in parts:
                kind = np.float32 if part.dtype == np.float16 else part.dtype
                parts[name] = np.zeros((len(rows), *part.shape[1:]), kind)
            parts[name][start : start + len(part)] = part
    with database() as session:
        records.get(session, project_id)  # afterwards, so that a deletion in between is noticed

    is_usable = parts["is_read"] & ~rows["is_test"]
    is_traffic = is_usable & rows["in_pool"]
    weights = is_traffic * rows["weight"]
    # A text's first row in the traffic stands for it, or failing that its first usable one.
    order = np.lexsort((~is_usable, ~is_traffic))
    _, places, which = np.unique(rows["text"][order], return_index=True, return_inverse=True)
    first = np.empty(len(rows), np.int64)
    first[order] = order[places][which]
    counts = np.bincount(first, weights, len(rows)).astype(float)
    is_uncounted = (np.bincount(first, is_traffic, len(rows)) > 0) & (counts == 0)
    groups, leads = rows["group"].copy(), parts.get("leads")
    return Pool(parts["features"], first, counts, groups, is_usable, leads, is_uncounted)


def _read_keys(
    database: Database, source: SourceRecord
) -> Iterator[tuple[int, int, float, bool, bool]]:
    with database() as session:
        is_sampled = datasets.is_log_copy(datasets.get(session, source.dataset_id))
    columns = RowRecord.fingerprint, RowRecord.span, RowRecord.group, RowRecord.split
    query = select(*columns, RowRecord.weight).filter_by(dataset_id=source.dataset_id)
    query = query.order_by(RowRecord.position)
    for start in range(0, source.size, _ROWS_AT_ONCE):
        page = query.where(RowRecord.position >= start).limit(_ROWS_AT_ONCE)
        with database() as session:
            found = session.execute(page).all()
        for fingerprint, span, group, split, weight in found:
            text = _key(fingerprint + json.dumps(span) if span else fingerprint)
            yield (
                text,
                _key(fingerprint if group is None else group),
                weight if is_sampled and weight is not None else 1,
                source.is_pool,
                split == "test",
            )


def _key(text: str) -> int:
    """The same in every process, unlike `hash`."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=7).digest())
