"""A job's rows by descending score, or miss. Only their order is held, never the rows."""

import threading
from array import array
from collections.abc import Callable, Hashable, Iterable

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from probeserve.errors import Conflict, InvalidInput
from probeserve.labels import Known
from probeserve.probes.heads import head_of
from probeserve.types import Prediction
from schemas.jobs import UNFINISHED
from store import probes
from store.tables import JobRecord

Order = NDArray[np.int32]  # the rows' indices

_MOST_ROWS = 5_000_000  # sorting takes 28 bytes for each
_ENTRY_BYTES = 1000

# An ended job's rows never change, so each later page costs only its own rows.
_orders = LRUCache[Hashable, Order](32 << 20, lambda order: order.nbytes + _ENTRY_BYTES)
_looking, _sorting = threading.Lock(), threading.Lock()


def check_sortable(job: JobRecord) -> None:
    if job.status in UNFINISHED:
        reason = f"{job.id} is {job.status}, and its rows can be sorted once it has ended"
        raise Conflict("job_not_ended", reason).at("sort")
    if (count := job.progress["done"]) > _MOST_ROWS:
        reason = f"the job has {count} rows, and at most {_MOST_ROWS} can be sorted"
        raise InvalidInput("too_many_rows", reason).at("sort")


def label_to_sort_by(session: Session, job: JobRecord, sample: Prediction) -> str | None:
    """The one that the probe flags. With none, a row's score is its highest."""
    head = head_of(sample)
    if head.categories or len(head.by_label(sample)) == 1:
        return None
    if named := job.request.get("positive_label"):
        return str(named)
    if card := probes.find_card(session, sample["probe"]):
        return card.positive_label
    reason = f"{sample['probe']} was deleted, and only it said which label is flagged"
    raise Conflict("probe_deleted", reason).at("sort")


def score_of(prediction: Prediction | None, label: str | None) -> float:
    if prediction is None:  # a row with an error comes last
        return -np.inf
    by_label = head_of(prediction).by_label(prediction)
    return by_label[label] if label else max(by_label.values())


def miss_of(prediction: Prediction | None, known: Known) -> float:
    faults = head_of(prediction).faults(prediction, known) if prediction else None
    return faults.size if faults else -np.inf


def order_of(key: Hashable, read_scores: Callable[[], Iterable[tuple[int, float]]]) -> Order:
    """`read_scores` gives each row's index and score. Ties stay in the order of the rows."""
    if (order := _kept(key)) is not None:
        return order
    with _sorting:  # one at a time, which bounds the memory
        if (order := _kept(key)) is None:
            order = _sort(read_scores())
            with _looking:
                _orders[key] = order
    return order


def _kept(key: Hashable) -> Order | None:
    with _looking:
        return _orders.get(key)


def _sort(scored: Iterable[tuple[int, float]]) -> Order:
    indices, negated = array("i"), array("d")
    for index, score in scored:
        indices.append(index)
        negated.append(-score)
    return np.asarray(indices, np.int32)[np.argsort(negated, kind="stable")]


def following(order: Order, after: int | None) -> Order:
    if after is None:
        return order
    if not len(found := np.flatnonzero(order == after)):
        raise InvalidInput("invalid_request", f"row {after} is not in this list").at("after")
    return order[found[0] + 1 :]
