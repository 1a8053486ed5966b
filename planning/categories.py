"""Which categories a job can learn, and which rows a split must spread."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from planning.clusters import Links
from planning.folds import MIN_TEXTS_PER_CLASS
from probeserve.errors import InvalidInput, quote
from probeserve.labels import named
from probeserve.probes.heads import UNKNOWN
from schemas.rows import RowFacts

Answers = NDArray[np.int8]  # [N, K]: 1, 0 or UNKNOWN


def all_categories(rows: Sequence[RowFacts]) -> list[str]:
    return sorted({category for row in rows for category in named(row.truth or [])})


def answers_of(rows: Sequence[RowFacts], categories: Sequence[str]) -> Answers:
    column_of = {category: at for at, category in enumerate(categories)}
    found = np.zeros((len(rows), len(categories)), np.int8)
    for own, row in zip(found, rows, strict=True):
        if isinstance(said := row.truth, dict):
            own[:] = UNKNOWN
        else:
            said = dict.fromkeys(named(said or []), True)
        for category, applies in said.items():
            if applies is not None and category in column_of:
                own[column_of[category]] = applies
    return found


def strata_of(answers: Answers) -> list[list[int]]:
    """A row stands for each yes or no that at most half of the rows give."""
    sides = np.concatenate([answers == 1, answers == 0], axis=1)
    sides &= sides.sum(0) <= len(answers) / 2
    return [np.flatnonzero(row).tolist() for row in sides]


def count_texts(rows: Sequence[RowFacts], categories: Sequence[str]) -> dict[str, tuple[int, int]]:
    """For each category, the distinct texts or groups that say yes, and those that say no."""
    clusters = Links(rows).clusters()
    return {
        category: (len(np.unique(clusters[column == 1])), len(np.unique(clusters[column == 0])))
        for category, column in zip(categories, answers_of(rows, categories).T, strict=True)
    }


def learnable(train: Sequence[RowFacts], categories: Sequence[str]) -> list[str]:
    counts = count_texts(train, categories)
    if found := [c for c in categories if min(counts[c]) >= MIN_TEXTS_PER_CLASS]:
        return found
    facts = [f"{quote(c)} has {yes} and {no}" for c, (yes, no) in counts.items()][:10]
    reason = (
        f"a category needs {MIN_TEXTS_PER_CLASS} distinct training texts that say yes and as many "
        f"that say no, and an unknown says neither; {', '.join(facts) or 'no row names one'}"
    )
    raise InvalidInput("too_few_rows", reason, "dataset")
