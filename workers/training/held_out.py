"""A training job's held-out rows with their predictions, and the labels that look wrong."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from planning.plans import Plan
from probeserve.probes.heads import Categories
from probeserve.probes.thresholds import judged, thresholds_of
from probeserve.tokens.encoding import Encoded
from probeserve.types import Scores
from schemas.base import Notice
from schemas.probes import ProbeCard
from schemas.rows import RowInput
from schemas.training import SuspectRow
from workers.evaluation.metrics import Array, Predictions
from workers.training.trials import HeldOut

_MOST_BYTES, _CHUNK_BYTES = 128 << 20, 1 << 20
_MOST_SUSPECTS = 20
_FAR_MISS = 3  # in typical misses
_SEEN = {"code": "test_overlap", "message": "the text also stands in the training rows"}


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
        self._head, parts = plan.head, by_probe[0][1]
        self._splits = [part.split for part in parts]
        places = [
            (row, (part, at)) for part, own in enumerate(parts) for at, row in enumerate(own.rows)
        ]
        a_prediction = 140 + len(json.dumps(plan.head.labels)) + 22 * len(plan.head.labels)
        is_whole = len(places) * len(by_probe) * a_prediction <= _MOST_BYTES
        kept = [(card, own) for card, own in by_probe if is_whole or card.id == best]
        self._probes = [(card.as_dict(), own) for card, own in kept]
        self._places = dict(places[-(_MOST_BYTES // a_prediction) :])  # test rows are the last
        self._rows_a_chunk = max(_CHUNK_BYTES // (a_prediction * len(kept)), 1)
        fact = f"those of `best_probe` on {len(self._places)} of {len(places)} rows"
        message = (
            f"the held-out predictions would pass {_MOST_BYTES >> 20} MB, so only {fact} are kept"
        )
        self.warnings = [] if is_whole else [Notice(code="held_out_rows_cut", message=message)]

    def chunks(self) -> Iterator[str]:
        rows = range(max(self._places, default=-1) + 1)
        for start in rows[:: self._rows_a_chunk]:
            yield "\n".join(map(self._line, rows[start : start + self._rows_a_chunk]))

    def _line(self, row: int) -> str:
        if row not in self._places:
            return ""
        (part, at), text, predictions = self._places[row], self._texts[row], {}
        for card, parts in self._probes:
            scores = judged(_scores(parts[part].predictions, at), thresholds_of(card))
            predictions[card["id"]] = {"probe": card["id"], **scores}
        line: dict[str, Any] = {
            "index": row,
            "id": self._inputs[row].id,
            "split": self._splits[part],
            "num_tokens": text.num_tokens,
            "truncated": text.truncated,
            "predictions": predictions,
            "warnings": text.warnings + [_SEEN] * (row in self._overlap) or None,
        }
        return json.dumps({key: value for key, value in line.items() if value is not None})


def _scores(p: Predictions, at: int) -> Scores:
    if not (labels := p.head.labels):
        return {"value": float(p.outputs[at, 0])}
    if isinstance(p.head, Categories):
        return p.head.scores(p.outputs[at].tolist())
    chances = dict(zip(labels, np.exp(p.outputs[at]).tolist(), strict=True))
    return {"label": labels[p.chosen[at]], "probabilities": chances}


def suspect_rows(plan: Plan, parts: Sequence[HeldOut]) -> list[SuspectRow]:
    found: list[SuspectRow] = []
    for part in parts:
        split, rows, p = part
        for category, (known, own) in p.by_label.items():
            found += _suspects(plan, HeldOut(split, [rows[at] for at in known], own), category)
        if not p.by_label:
            found += _suspects(plan, part, None)
    return sorted(found, key=lambda row: -row.doubt)[:_MOST_SUSPECTS]


def _suspects(plan: Plan, part: HeldOut, category: str | None) -> Iterator[SuspectRow]:
    split, rows, p = part
    if not rows:
        return
    labels = p.head.labels
    doubts = _doubts_of_classes(p) if labels else _doubts_of_values(p)
    for at in np.argsort(-doubts, kind="stable")[:_MOST_SUSPECTS].tolist():
        if doubts[at] > 0:
            yield SuspectRow(
                index=rows[at],
                split=split,
                label=labels[p.classes[at]] if labels else str(plan.rows[rows[at]].label),
                predicted=labels[p.chosen[at]] if labels else float(p.outputs[at, 0]),
                category=category,
                doubt=doubts[at],
            )


def _doubts_of_classes(p: Predictions) -> Array:
    """0 unless the probe is surer of another class than it usually is of that class's own rows."""
    own, count = np.exp(p.outputs[np.arange(len(p.classes)), p.classes]), len(p.head.labels)
    usual = np.bincount(p.classes, own, count) / np.bincount(p.classes, None, count).clip(1)
    is_suspect = (p.chosen != p.classes) & (p.confidence >= usual[p.chosen])
    return np.where(is_suspect, 1 - own, 0)


def _doubts_of_values(p: Predictions) -> Array:
    misses = np.abs(p.outputs[:, 0] - p.targets)
    typical = 1.4826 * float(np.median(misses))  # the standard deviation, were they normal
    return np.where(misses > _FAR_MISS * typical, misses / (typical or 1), 0)
