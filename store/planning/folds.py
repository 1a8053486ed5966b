"""Dealing rows into folds. Rows that share a group or a text always stay together."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence

NUM_FOLDS = 5


def deal(groups: Sequence[list[int]], strata: Sequence[str], seed: int) -> list[list[int]]:
    """Up to five folds of row indices, balanced within each stratum. Fold 0 is dealt first."""
    order = list(groups)
    random.Random(seed).shuffle(order)
    folds: list[list[int]] = [[] for _ in range(NUM_FOLDS)]
    loads: dict[str, list[int]] = defaultdict(lambda: [0] * NUM_FOLDS)
    # A cluster bigger than a fold's share goes last, so that it does not become the test set.
    share = sum(map(len, order)) / NUM_FOLDS
    for group in sorted(order, key=lambda group: len(group) > share):
        load = loads[Counter(strata[at] for at in group).most_common(1)[0][0]]
        fold = max(range(NUM_FOLDS), key=lambda k: (-load[k], k if len(group) > share else -k))
        folds[fold] += group
        for at in group:
            loads[strata[at]][fold] += 1
    return [sorted(fold) for fold in folds if fold]
