"""Which split each row of a data set is in. A revision replays its lineage, so no row moves."""

import random
from collections.abc import Mapping
from itertools import compress, groupby

from planning.clusters import Links, members
from planning.folds import NUM_FOLDS
from planning.heads.base import Rules
from planning.rows import JobRows
from schemas.rows import Lineage, LineageEntry, RowFacts

WITHHELD = "withheld"  # in place of a split: neither learned from nor tested on


def split_job(rows: JobRows, lineages: Mapping[str, Lineage], rules: Rules, seed: int) -> list[str]:
    """Each data set is split as it would be alone, so adding one changes no other's test rows."""
    marks, num_extra = list[str](), len(rows.all) - rows.num_own
    for part in rows.own_parts:
        lineage = lineages.get(part.id) or [LineageEntry(rows.all[at]) for at in part.rows]
        marks += assign_splits(lineage, bool(num_extra), rules, seed)
    if len(rows.own_parts) > 1:
        _withhold_leaks(rows, marks)
    return marks + ["test"] * num_extra


def _withhold_leaks(rows: JobRows, marks: list[str]) -> None:
    """No row is learned from if its cluster has a test row of another data set."""
    clusters, testers = Links(rows.own).clusters().tolist(), dict[int, set[str]]()
    for part in rows.own_parts:
        for at in part.rows:
            if marks[at] == "test":
                testers.setdefault(clusters[at], set()).add(part.id)
    for part in rows.own_parts:
        for at in part.rows:
            if marks[at] != "test" and testers.get(clusters[at], set()) - {part.id}:
                marks[at] = WITHHELD


def assign_splits(lineage: Lineage, has_test_dataset: bool, rules: Rules, seed: int) -> list[str]:
    """For the rows that the data set still has, in its order."""
    splitter = _Splitter(rules, seed, holds_out=not has_test_dataset)
    splits = []
    for generation, entries in groupby(lineage, lambda entry: entry.generation):
        rows = [entry.facts for entry in entries]
        own = splitter.split(rows, generation)
        if generation < lineage[-1].generation:
            splitter.remember(rows, own)
        splits += own
    return list(compress(splits, (entry.is_kept for entry in lineage)))


class _Splitter:
    """Takes one generation after another, and remembers where each group and text went."""

    def __init__(self, rules: Rules, seed: int, holds_out: bool) -> None:
        self._rules, self._seed, self._holds_out = rules, seed, holds_out
        self._by_group, self._by_text = dict[str | None, str](), dict[str, str]()
        self._num_rows = 0

    def split(self, rows: list[RowFacts], generation: int) -> list[str]:
        self._num_rows += len(rows)
        self._by_group |= {r.group: r.split for r in rows if r.group is not None and r.split}
        marks = [row.split or self._by_group.get(row.group) for row in rows]
        self._holds_out &= not any(row.split == "test" for row in rows)

        free = []
        for cluster in members(rows, range(len(rows))):
            if generation and (known := self._known_split(rows, marks, cluster)):
                for at in cluster:
                    marks[at] = marks[at] or known
            elif not any(marks[at] for at in cluster):
                free.append(cluster)
        if self._holds_out and free:
            for at in self._held_out(rows, free, generation):
                marks[at] = "test"
        return [mark or "train" for mark in marks]

    def remember(self, rows: list[RowFacts], splits: list[str]) -> None:
        for row, split in zip(rows, splits, strict=True):
            self._by_text.setdefault(row.fingerprint, split)
            if row.group is not None:
                self._by_group.setdefault(row.group, split)

    def _known_split(
        self, rows: list[RowFacts], marks: list[str | None], cluster: list[int]
    ) -> str | None:
        """An added row goes where its group is, or failing that where its text is."""
        of_groups = [marks[at] for at in cluster if not rows[at].split]
        of_texts = [self._by_text.get(rows[at].fingerprint) for at in cluster]
        return next(filter(None, of_groups + of_texts), None)

    def _held_out(self, rows: list[RowFacts], free: list[list[int]], generation: int) -> list[int]:
        rules = self._rules.to_deal(rows)
        if not generation:
            return rules.deal(rows, free, self._seed)[0]
        # Fold 0 is dealt first, so it would take every row that is added alone.
        fold = random.Random(f"{self._seed} {rows[0].fingerprint}").randrange(NUM_FOLDS)
        small = [cluster for cluster in free if len(cluster) <= self._num_rows / NUM_FOLDS]
        folds = rules.deal(rows, small, self._seed)
        return folds[fold] if fold < len(folds) else []
