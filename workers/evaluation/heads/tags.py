"""Metrics of tags. Those of characters ask only whether one is tagged, and not with which label."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from probeserve.probes.heads import Head
from probeserve.tags.tallies import Tally, tally
from probeserve.types import Scores
from schemas.evaluations import Plots
from workers.evaluation.heads.base import Array, Mask, Predictions, Subset

_BY_TEXT = "char_f1_by_text", "mean_f1"


class TagMetrics:
    """Each is as a metric of `Predictions`."""

    @property
    def tallies(self) -> Array:
        """[N, the fields of `Tally`]"""
        raise NotImplementedError

    def char_precision(self, counts: Array) -> Array:
        return self._sum(counts, "shared_chars") / self._sum(counts, "found_chars")

    def char_recall(self, counts: Array) -> Array:
        return self._sum(counts, "shared_chars") / self._sum(counts, "known_chars")

    def char_f1(self, counts: Array) -> Array:
        both = self._sum(counts, "known_chars") + self._sum(counts, "found_chars")
        return 2 * self._sum(counts, "shared_chars") / both

    def char_f1_by_text(self, counts: Array) -> Array:
        """Finding nothing in a text that has nothing scores 1."""
        both = self._column("known_chars") + self._column("found_chars")
        by_text = np.where(both > 0, 2 * self._column("shared_chars") / both.clip(1), 1)
        return np.asarray(counts @ by_text / counts.sum(1))

    def exact_f1(self, counts: Array) -> Array:
        both = self._sum(counts, "known_tags") + self._sum(counts, "found_tags")
        return 2 * self._sum(counts, "exact_tags") / both

    def mean_f1(self, counts: Array) -> Array:
        """The first part is blind to labels and edges, and the second to near misses."""
        return (self.char_f1_by_text(counts) + self.exact_f1(counts)) / 2

    def basis(self, metric: str) -> Mask:
        known, found = self._column("known_tags") > 0, self._column("found_tags") > 0
        rows = {"char_recall": known, "char_precision": found}
        rows |= dict.fromkeys(_BY_TEXT, np.ones_like(known))
        return rows.get(metric, known | found)

    def _column(self, name: str) -> Array:
        return self.tallies[:, Tally._fields.index(name)]

    def _sum(self, counts: Array, name: str) -> Array:
        return np.asarray(counts @ self._column(name))


@dataclass(frozen=True)
class TagPredictions(TagMetrics, Predictions):
    """`targets` [N] holds each row's known tags, and `outputs` [N] its scores."""

    only: str | None = None  # a label, whose tags alone are counted

    averages_labels = False
    second_metrics = ("exact_f1",)

    @classmethod
    def of(cls, head: Head, known: NDArray[Any], found: Sequence[Scores]) -> Self:
        return cls(head, known, np.fromiter(found, object, len(found)))

    @staticmethod
    def constant_guess(train: NDArray[Any]) -> Array:
        raise TypeError("a guess at tags depends on the text")

    @cached_property
    def tallies(self) -> Array:
        def counted(tags: list[Any]) -> list[Any]:
            return [tag for tag in tags if self.only in (None, tag["label"])]

        pairs = zip(self.targets, self.outputs, strict=True)
        return np.array([tally(counted(a), counted(b["tags"])) for a, b in pairs], float)

    @property
    def metrics(self) -> tuple[str, ...]:
        """By text, a rare label would score near 1 whatever was found."""
        return tuple(m for m in self.head.metrics if not (self.only and m in _BY_TEXT))

    def signs_of_signal(self, metric: str) -> list[tuple[str, ...]]:
        """By text, finding nothing scores well wherever tags are rare."""
        return [("char_f1",)]

    @cached_property
    def questions(self) -> dict[str | None, Subset]:
        rows, found = np.arange(len(self.targets)), (one["tags"] for one in self.outputs)
        labels = sorted({tag["label"] for tags in (*self.targets, *found) for tag in tags})
        by_label = {
            label: Subset(rows, TagPredictions(self.head, self.targets, self.outputs, only=label))
            for label in sorted({*self.head.labels, *labels})
        }
        return {None: Subset(rows, self), **by_label}

    def answers(self, labels: list[str]) -> NDArray[Any]:
        known = [{tag["label"] for tag in tags} for tags in self.targets]
        return np.array([[label in own for label in labels] for own in known])

    def scores(self, at: int) -> Scores:
        return cast(Scores, self.outputs[at])

    def plots(self, positive_label: str | None) -> Plots:
        return Plots()
