"""Planning for tags."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from planning.clusters import members
from planning.folds import MIN_TEXTS_PER_CLASS, deal_overlapping
from planning.heads.base import Answers, Rules
from planning.rows import JobRows, Rows, check_enough
from probeserve.errors import InvalidInput, listed
from schemas.base import Notice, notice
from schemas.rows import RowFacts
from schemas.training import TrainRequest

_FEW_TEXTS = 20


class TagRules(Rules):
    @classmethod
    def check_rows(cls, rows: JobRows) -> None:
        if lacking := [at for at, row in enumerate(rows.all) if row.tags is None]:
            fact = f"tagging needs `tags` on every row, and {len(lacking)} have none"
            reason = f"{fact}; an empty list says that a row has nothing to tag"
            raise InvalidInput("tags_missing", reason).at(f"{rows.field(lacking[0])}.tags")

    @classmethod
    def find_labels(cls, request: TrainRequest, rows: JobRows) -> list[str]:
        return sorted(_count_rows(rows.all))

    def learnable(self, rows: JobRows, train: list[int]) -> list[str]:
        check_enough(train)
        clusters = members(rows.all, train)
        count = sum(any(rows.all[at].tags for at in cluster) for cluster in clusters)
        if count < MIN_TEXTS_PER_CLASS:
            need = f"tagging needs tags in {MIN_TEXTS_PER_CLASS} distinct texts or groups"
            reason = f"{need} once test and validation rows are set aside; {count} have any"
            raise InvalidInput("too_few_rows", reason, "dataset")
        return sorted(_count_rows([rows.all[at] for at in train]))

    def check_request(self, request: TrainRequest, validation: Rows) -> None:
        asked = {
            "purpose": request.is_monitor and "a monitor",
            "target_fpr": request.target_fpr and "a false-positive rate",
            "positive_label": request.positive_label and "a label to flag",
            "recipe": request.recipe == "fixed" and "the fixed recipe",
            "extras": request.extras and "a blend of extra probes",
            "controls": "shuffled_labels" in request.controls and "shuffled_labels",
        }
        for field, feature in asked.items():
            if feature:
                self.head.require_whole_text(str(feature), field)
        if validation and not self.can_tune_on(validation):
            reason = "the rows marked validation have no tags, so they cannot set a threshold"
            raise InvalidInput("no_validation_tags", f"{reason}; mark others, or none", "dataset")

    def targets(self, rows: Rows) -> NDArray[Any]:
        return np.fromiter((row.tags for row in rows), object, len(rows))

    def strata(self, rows: Rows) -> list[list[str | None]]:
        return [[None, *_labels_of(row)] for row in rows]

    def to_deal(self, rows: Rows) -> Rules:
        return TagRules(replace(self.head, labels=sorted(_count_rows(rows))))

    def deal(self, rows: Rows, clusters: list[list[int]], seed: int) -> list[list[int]]:
        strata = [np.flatnonzero(said).tolist() for said in self.answers(rows, self.head.labels)]
        return deal_overlapping(clusters, strata, seed)

    def rare(self, rows: Rows, least: int) -> list[str]:
        counts = _count_rows(rows)
        return [label for label in self.head.labels if counts[label] < least]

    def can_tune_on(self, rows: Rows) -> bool:
        return any(row.tags for row in rows)

    def warnings(self, train: Rows, test: Rows, left_out: list[str]) -> Iterator[Notice]:
        if left_out:
            fact = f"no training row has a tag of {listed(left_out)}"
            yield notice("labels_left_out", f"{fact}, so the probes cannot give those labels")
        if rare := self.rare(train, _FEW_TEXTS):
            fact = f"fewer than {_FEW_TEXTS} training rows have a tag of {listed(rare)}"
            yield notice("rare_labels", f"{fact}; read each label's figures, and add rows")
        if test and (untested := self.rare(test, 1)):
            fact = f"no test row has a tag of {listed(untested)}"
            yield notice("labels_untested", f"{fact}, so their recall is not known")
        if any(row.weight for row in (*train, *test)):
            fact = "some rows are from a project or a guard's log, and tagging does not weigh them"
            effect = "so the figures and the threshold may not hold for ordinary traffic"
            yield notice("weights_unused", f"{fact}, {effect}")

    def disagree(self, a: RowFacts, b: RowFacts) -> bool:
        """Texts that differ in spacing count as one, so offsets cannot be compared."""
        return _labels_of(a) != _labels_of(b)

    def shortcuts(self, rows: Rows, title: str) -> Iterator[Notice]:
        if lacking := self.rare(rows, 1):
            fact = f"{title} has no tag of {listed(lacking)}"
            effect = "so any such passage in it teaches the probes not to tag one"
            yield notice("dataset_lacks_classes", f"{fact}, {effect}")

    def positive_label(self, named: str | None, flags_asked_by: str | None) -> None:
        if named is not None:
            self.head.require_whole_text("a label to flag", "positive_label")

    def flagged(self, positive_label: str | None) -> list[str]:
        return self.head.labels

    def answers(self, rows: Rows, labels: list[str]) -> Answers:
        said = [label in own for own in map(_labels_of, rows) for label in labels]
        return np.array(said, np.int8).reshape(len(rows), len(labels))

    def moderation_categories(self, name: str, positive_label: str | None) -> dict[str, str]:
        return {label: label for label in self.head.labels}


def _labels_of(row: RowFacts) -> list[str]:
    return sorted({tag["label"] for tag in row.tags or ()})


def _count_rows(rows: Rows) -> Counter[str]:
    return Counter(label for row in rows for label in _labels_of(row))
