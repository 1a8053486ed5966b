"""A training job's held-out rows with their predictions, and the labels that look wrong."""

import json
from collections.abc import Iterator, Sequence
from heapq import nlargest
from typing import Any

import numpy as np
from numpy.typing import NDArray

from planning.plans import Plan
from planning.sizes import cut_into_chunks, tag_bytes
from probeserve.probes.thresholds import thresholds_of
from probeserve.tokens.encoding import Encoded
from schemas.base import notice
from schemas.evaluations import RowSplit
from schemas.probes import ProbeCard
from schemas.rows import RowInput
from schemas.training_results import SuspectRow
from workers.training.trials import HeldOut

_MOST_BYTES, _CHUNK_BYTES = 128 << 20, 1 << 20
_MOST_SUSPECTS = 20
_SEEN = {"code": "test_overlap", "message": "the text is also a training row"}


class HeldOutRows:
    """Where all would not fit, only the best probe's predictions are kept, and test rows first."""

    def __init__(
        self,
        plan: Plan,
        inputs: Sequence[RowInput],
        texts: Sequence[Encoded],
        by_probe: Sequence[tuple[ProbeCard, list[HeldOut]]],
        best: str,
    ) -> None:
        self._inputs, self._texts, self._overlap = inputs, texts, set(plan.overlap)
        self._head, splits = plan.head, by_probe[0][1]
        self._splits = _names_of(plan, splits)
        places = []  # each row, with its split and its place in that split
        for split, own in enumerate(splits):
            places += [(row, (split, at)) for at, row in enumerate(own.rows)]
        sizes = {card.id: _prediction_bytes(plan, own) for card, own in by_probe}
        is_whole = sum(own.sum() for own in sizes.values()) <= _MOST_BYTES
        kept = [(card, own) for card, own in by_probe if is_whole or card.id == best]
        self._probes = [(card.as_dict(), own) for card, own in kept]
        by_place = np.sum([sizes[card.id] for card, _ in kept], 0)
        self._bytes = dict(zip((row for row, _ in places), by_place.tolist(), strict=True))
        num_kept = max(int((by_place[::-1].cumsum() <= _MOST_BYTES).sum()), 1)
        self._places = dict(places[-num_kept:])  # test rows are the last
        fact = f"the held-out predictions would exceed {_MOST_BYTES >> 20} MB"
        share = f"{len(self._places)} of {len(places)} rows"
        message = f"{fact}, so only the best probe's are kept, on {share}"
        self.warnings = [] if is_whole else [notice("held_out_rows_cut", message)]

    def chunks(self) -> Iterator[str]:
        rows = range(max(self._places, default=-1) + 1)
        row_bytes = (self._bytes[row] if row in self._places else 1 for row in rows)
        start = 0
        for size in cut_into_chunks(row_bytes, len(rows), _CHUNK_BYTES):
            yield "\n".join(map(self._line, rows[start : start + size]))
            start += size

    def _line(self, row: int) -> str:
        if row not in self._places:
            return ""
        (split, at), text, predictions = self._places[row], self._texts[row], {}
        for card, splits in self._probes:
            scores = self._head.judge(splits[split].predictions.scores(at), thresholds_of(card))
            predictions[card["id"]] = {"probe": card["id"], **scores}
        warnings = [*text.warnings, _SEEN] if row in self._overlap else text.warnings
        line: dict[str, Any] = {
            "index": row,
            "id": self._inputs[row].id,
            "split": self._splits[split],
            "num_tokens": text.num_tokens,
            "truncated": text.truncated,
            "predictions": predictions,
            "warnings": warnings or None,
        }
        return json.dumps({key: value for key, value in line.items() if value is not None})


def _prediction_bytes(plan: Plan, splits: Sequence[HeldOut]) -> NDArray[np.int64]:
    """Of one probe, for each of its rows in turn."""
    labels = plan.head.labels
    sizes = np.zeros(sum(len(own.rows) for own in splits), np.int64)
    if plan.head.is_per_token:
        found = (own.predictions.scores(at) for own in splits for at in range(len(own.rows)))
        sizes += tag_bytes(labels) * np.array([len(one["tags"]) for one in found])
    return sizes + 140 + len(json.dumps(labels)) + 22 * len(labels)


def _names_of(plan: Plan, splits: Sequence[HeldOut]) -> list[RowSplit]:
    """Where the training rows were cross-validated, only they make the validation figures."""
    is_cross_validated = any(own.rows == plan.train for own in splits)
    return [
        "threshold_only" if is_cross_validated and own.rows == plan.threshold_only else own.split
        for own in splits
    ]


def suspect_rows(plan: Plan, splits: Sequence[HeldOut]) -> list[SuspectRow]:
    return nlargest(_MOST_SUSPECTS, _suspects(plan, splits), key=lambda row: row.doubt)


def _suspects(plan: Plan, splits: Sequence[HeldOut]) -> Iterator[SuspectRow]:
    learned = set(plan.overlap)  # the probe was trained on their texts
    for split, (_, rows, predictions) in zip(_names_of(plan, splits), splits, strict=True):
        for category, (known, own) in predictions.questions.items():
            doubts = (doubt for doubt in own.doubts() if rows[known[doubt.at]] not in learned)
            for doubt in nlargest(_MOST_SUSPECTS, doubts, key=lambda doubt: doubt.size):
                row = rows[known[doubt.at]]
                yield SuspectRow(
                    index=row,
                    project_row=plan.rows[row].project_row,
                    split=split,
                    label=doubt.label or str(plan.rows[row].label),
                    predicted=doubt.predicted,
                    category=category,
                    doubt=doubt.size,
                )
