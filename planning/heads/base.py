"""How a head's rows are checked, split and counted. The defaults suit one label for each row."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from planning.clusters import members
from planning.folds import MIN_TEXTS_PER_CLASS, deal
from planning.rows import JobRows, Rows, check_enough
from probeserve.errors import InvalidInput, listed, quote
from probeserve.probes.heads import Head
from probeserve.types import Advice
from schemas.base import Notice, notice
from schemas.rows import RowFacts
from schemas.specs import Spec
from schemas.training import TrainRequest

Answers = NDArray[np.int8]  # [rows, labels]: 1, 0 or UNKNOWN

SHORTCUT = "so a probe can learn to recognise the data set in place of the label"


@dataclass(frozen=True)
class Rules:
    head: Head

    @classmethod
    def check_rows(cls, rows: JobRows) -> None:
        if unlabelled := [at for at, row in enumerate(rows.all) if row.truth is None]:
            reason = f"training needs a label on every row, and {len(unlabelled)} have none"
            raise InvalidInput("label_missing", reason).at(f"{rows.field(unlabelled[0])}.label")

    @classmethod
    def find_labels(cls, request: TrainRequest, rows: JobRows) -> list[str]:
        for at, row in enumerate(rows.all):
            if row.labels is not None:
                reason = f"{request.task or 'classification'} needs one label, and this has a list"
                advice = [Advice(option="task", value="multi_label")]
                error = InvalidInput("task_unsupported", reason, advice=advice)
                raise error.at(f"{rows.field(at)}.labels")
        return sorted({str(row.label) for row in rows.all})

    def learnable(self, rows: JobRows, train: list[int]) -> list[str]:
        """The labels that these training rows can teach. Raises if they are too few."""
        own_labels = {row.label for row in rows.own}
        if len(own_labels) == 1:
            fact = f"every row has the label {quote(rows.all[0].label)}"
            raise InvalidInput("one_class", f"{fact}; training needs two or more", "dataset")
        unknown = set(self.head.labels) - own_labels
        for at, row in enumerate(rows.all):
            if row.label in unknown:
                reason = f"the label {quote(row.label)} is on no training row"
                raise InvalidInput("label_unknown", reason).at(f"{rows.field(at)}.label")
        check_enough(train)
        clusters = members(rows.all, train)
        spread = Counter(label for own in clusters for label in {rows.all[at].label for at in own})
        counts = {f"class {quote(label)}": spread[label] for label in self.head.labels}
        for name, count in (*counts.items(), ("it", len(clusters))):
            if count < MIN_TEXTS_PER_CLASS:
                need = f"training needs {MIN_TEXTS_PER_CLASS} distinct texts or groups"
                when = "once test and validation rows are set aside"
                reason = f"{need} for each class {when}; {name} has {count} left"
                raise InvalidInput("too_few_rows", reason, "dataset")
        return self.head.labels

    def check_request(self, request: TrainRequest, validation: Rows) -> None:
        """Raises if an option has no meaning for this head."""
        if request.target_recall:
            reason = f"only tagging takes it; for {self.head.name}, give target_fpr"
            raise InvalidInput("task_unsupported", reason).at("target_recall")

    def check_spec(self, spec: Spec, field: str) -> None:
        """Raises if the method has no meaning for this head."""

    def check_negatives(self, train: Rows) -> None:
        """Raises if a monitor has no harmless rows."""

    def targets(self, rows: Rows) -> NDArray[Any]:
        """As the head's loss takes them."""
        return np.array([self.head.target(str(row.label)) for row in rows]).ravel()

    def strata(self, rows: Rows) -> Sequence[Sequence[Hashable]]:
        """For each row, the strata that a sample of rows must keep in proportion."""
        return [[row.label] for row in rows]

    def to_deal(self, rows: Rows) -> "Rules":
        """Rules that deal these rows in the same way, whatever labels the job has."""
        return self

    def deal(self, rows: Rows, clusters: list[list[int]], seed: int) -> list[list[int]]:
        return deal(clusters, [stratum for (stratum,) in self.strata(rows)], seed)

    def rare(self, rows: Rows, least: int) -> list[str]:
        counts = Counter(row.label for row in rows)
        return [label for label in self.head.labels if counts[label] < least]

    def can_tune_on(self, rows: Rows) -> bool:
        """On rows that lack a class, the best probe is one that never predicts it."""
        return len({row.label for row in rows}) > 1 and not self.rare(rows, MIN_TEXTS_PER_CLASS)

    def warnings(self, train: Rows, test: Rows, left_out: list[str]) -> Iterator[Notice]:
        yield from ()

    def disagree(self, a: RowFacts, b: RowFacts) -> bool:
        return bool(np.ptp(self.targets([a, b])))

    def shortcuts(self, rows: Rows, title: str) -> Iterator[Notice]:
        """Where one of several data sets gives its rows' labels away."""
        if len({row.label for row in rows}) == 1:
            fact = f"every row of {title} has the label {quote(rows[0].label)}"
            yield notice("one_class_dataset", f"{fact}, {SHORTCUT}; add rows with other labels")
        elif lacking := self.rare(rows, 1):
            fact = f"{title} has no row of {listed(lacking)}"
            advice = "check that the data sets spell their labels alike"
            yield notice("dataset_lacks_classes", f"{fact}, {SHORTCUT}; {advice}")

    # Flags

    def check_known(self, label: str | None) -> None:
        if label is not None and label not in self.head.labels:
            reason = f"{quote(label)} is not among the classes {listed(self.head.labels)}"
            raise InvalidInput("label_unknown", reason).at("positive_label")

    def positive_label(self, named: str | None, flags_asked_by: str | None) -> str | None:
        """`flags_asked_by` is the field of the request, if any, that needs a label to flag."""
        self.check_known(named)
        if named is not None or flags_asked_by is None:
            return named
        labels = self.head.labels
        if [name.lower() for name in labels] in (["0", "1"], ["false", "true"]):
            return labels[1]
        reason = f"a threshold needs to know which of {listed(labels)} to flag"
        advice = [Advice(option="positive_label")]
        raise InvalidInput("positive_label_required", reason, advice=advice).at("positive_label")

    def flagged(self, positive_label: str | None) -> list[str]:
        """The labels that thresholds are for."""
        return [positive_label] if positive_label else []

    def answers(self, rows: Rows, labels: list[str]) -> Answers:
        said = [row.label == label for row in rows for label in labels]
        return np.array(said, np.int8).reshape(len(rows), len(labels))

    def labels_to_calibrate(self, named: str | None, trained_for: str | None) -> list[str]:
        self.check_known(named)
        if named and trained_for and named != trained_for:
            reason = f"this probe was trained to flag {quote(trained_for)}"
            raise InvalidInput("positive_label_differs", reason).at("positive_label")
        return self.flagged(self.positive_label(trained_for or named, "probe"))

    def moderation_categories(self, name: str, positive_label: str | None) -> dict[str, str]:
        """For a probe of that name, the label behind each category of a moderation."""
        return {name: str(self.positive_label(positive_label, "model"))}
