"""Planning for categories, each of which needs rows that say yes and rows that say no."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from planning.clusters import Links
from planning.folds import MIN_TEXTS_PER_CLASS, deal_overlapping
from planning.heads.base import SHORTCUT, Answers, Rules
from planning.rows import JobRows, Rows, check_enough
from probeserve.errors import InvalidInput, listed, quote
from probeserve.labels import UNKNOWN, applying, named
from schemas.base import Notice, notice
from schemas.rows import RowFacts
from schemas.training import TrainRequest

_FEW_TEXTS = 20


class CategoryRules(Rules):
    @classmethod
    def find_labels(cls, request: TrainRequest, rows: JobRows) -> list[str]:
        return _named_by(rows.all)

    def learnable(self, rows: JobRows, train: list[int]) -> list[str]:
        check_enough(train)
        counts = self._count_texts([rows.all[at] for at in train])
        if found := [c for c in counts if min(counts[c]) >= MIN_TEXTS_PER_CLASS]:
            return found
        facts = [f"{quote(c)} has {yes} and {no}" for c, (yes, no) in counts.items()][:10]
        need = f"a category needs {MIN_TEXTS_PER_CLASS} distinct training texts that say yes"
        rule = f"{need} and as many that say no, and an unknown says neither"
        reason = f"{rule}; {', '.join(facts) or 'no row names one'}"
        raise InvalidInput("too_few_rows", reason, "dataset")

    def check_negatives(self, train: Rows) -> None:
        if all(applying(row.truth or []) for row in train):
            reason = "a monitor hides rows among harmless ones, so add some that have no category"
            raise InvalidInput("no_negatives", reason, "dataset")

    def targets(self, rows: Rows) -> Answers:
        return self.answers(rows, self.head.labels)

    def strata(self, rows: Rows) -> list[list[int | None]]:
        return [[None, *own] for own in self._minorities(rows)]

    def to_deal(self, rows: Rows) -> Rules:
        return CategoryRules(replace(self.head, labels=_named_by(rows)))

    def deal(self, rows: Rows, clusters: list[list[int]], seed: int) -> list[list[int]]:
        return deal_overlapping(clusters, self._minorities(rows), seed)

    def rare(self, rows: Rows, least: int) -> list[str]:
        return [category for category, pair in self._count_texts(rows).items() if min(pair) < least]

    def can_tune_on(self, rows: Rows) -> bool:
        return not self.rare(rows, MIN_TEXTS_PER_CLASS)

    def warnings(self, train: Rows, test: Rows, left_out: list[str]) -> Iterator[Notice]:
        if left_out:
            lack = f"fewer than {MIN_TEXTS_PER_CLASS} training texts say yes, or say no"
            message = f"the probes lack {_every(left_out)}, on which {lack}"
            yield notice("labels_left_out", message)
        if rare := self.rare(train, _FEW_TEXTS):
            lack = f"fewer than {_FEW_TEXTS} training texts say yes, or say no"
            message = f"on {_every(rare)}, {lack}; read each category's figures, and add rows"
            yield notice("rare_labels", message)
        if test and (untested := self.rare(test, 1)):
            fact = f"no test row says yes, or no, to {_every(untested)}"
            yield notice("labels_untested", f"{fact}, so the average AUROC leaves them out")

    def disagree(self, a: RowFacts, b: RowFacts) -> bool:
        said = self.targets([a, b])
        return bool(((said == 1).any(0) & (said == 0).any(0)).any())

    def shortcuts(self, rows: Rows, title: str) -> Iterator[Notice]:
        counts = self._count_texts(rows).items()
        if one_sided := [category for category, (yes, no) in counts if bool(yes) != bool(no)]:
            fact = f"{title} says only yes, or only no, to {listed(one_sided)}"
            advice = "a list of labels says no to all that it leaves out"
            yield notice("one_class_dataset", f"{fact}, {SHORTCUT}; {advice}")

    def positive_label(self, named: str | None, flags_asked_by: str | None) -> None:
        if named is not None:
            reason = "a multi-label probe flags every category, so leave it out"
            raise InvalidInput("task_unsupported", reason).at("positive_label")

    def flagged(self, positive_label: str | None) -> list[str]:
        return self.head.labels

    def answers(self, rows: Rows, labels: list[str]) -> Answers:
        column_of = {category: at for at, category in enumerate(labels)}
        found = np.zeros((len(rows), len(labels)), np.int8)
        for own, row in zip(found, rows, strict=True):
            if isinstance(said := row.truth, dict):
                own[:] = UNKNOWN
            else:
                said = dict.fromkeys(named(said or []), True)
            for category, applies in said.items():
                if applies is not None and category in column_of:
                    own[column_of[category]] = applies
        return found

    def labels_to_calibrate(self, named: str | None, trained_for: str | None) -> list[str]:
        self.check_known(named)
        return [named] if named else self.head.labels

    def moderation_categories(self, name: str, positive_label: str | None) -> dict[str, str]:
        return {category: category for category in self.head.labels}

    def _minorities(self, rows: Rows) -> list[list[int]]:
        """A row stands for each yes or no that at most half of the rows give."""
        answers = self.targets(rows)
        sides = np.concatenate([answers == 1, answers == 0], axis=1)
        sides &= sides.sum(0) <= len(answers) / 2
        return [np.flatnonzero(row).tolist() for row in sides]

    def _count_texts(self, rows: Rows) -> dict[str, tuple[int, int]]:
        """For each category, the distinct texts or groups that say yes, and those that say no."""
        clusters = Links(rows).clusters()
        return {
            category: (len(np.unique(clusters[said == 1])), len(np.unique(clusters[said == 0])))
            for category, said in zip(self.head.labels, self.targets(rows).T, strict=True)
        }


def _named_by(rows: Rows) -> list[str]:
    return sorted({category for row in rows for category in named(row.truth or [])})


def _every(categories: list[str]) -> str:
    return ", ".join(map(quote, categories))
