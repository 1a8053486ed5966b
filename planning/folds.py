"""Dealing rows into folds. Rows that share a group or a text always stay together."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

NUM_FOLDS = 5
MIN_TEXTS_PER_CLASS = 2


def deal(groups: Sequence[list[int]], strata: Sequence[Hashable], seed: int) -> list[list[int]]:
    """Up to five folds of row indices, balanced within each stratum. Fold 0 is dealt first."""
    order = list(groups)
    random.Random(seed).shuffle(order)
    folds: list[list[int]] = [[] for _ in range(NUM_FOLDS)]
    loads: dict[Hashable, list[int]] = defaultdict(lambda: [0] * NUM_FOLDS)
    # A cluster bigger than a fold's share goes last, so that it does not become the test set.
    share = sum(map(len, order)) / NUM_FOLDS
    for group in sorted(order, key=lambda group: len(group) > share):
        load = loads[Counter(strata[at] for at in group).most_common(1)[0][0]]
        fold = max(range(NUM_FOLDS), key=lambda k: (-load[k], k if len(group) > share else -k))
        folds[fold] += group
        for at in group:
            loads[strata[at]][fold] += 1
    return [sorted(fold) for fold in folds if fold]


def deal_overlapping(
    groups: Sequence[list[int]], strata: Sequence[list[int]], seed: int
) -> list[list[int]]:
    """The same, where a row stands in any number of strata. The rarest are dealt first.

    Fold 0 becomes the test set, so it gets one of each stratum, unless too few would be left.
    """
    order = [(group, {s for at in group for s in strata[at]}) for group in groups]
    random.Random(seed).shuffle(order)
    sizes = Counter(stratum for _, own in order for stratum in own)
    # What cannot be learned anyway must not hold the others back.
    sizes = Counter({s: size for s, size in sizes.items() if size >= MIN_TEXTS_PER_CLASS})
    ranked = [
        (group, sorted(own & sizes.keys(), key=lambda s: (sizes[s], s))) for group, own in order
    ]
    share = sum(len(group) for group, _ in order) / NUM_FOLDS
    ranked.sort(key=lambda pair: (len(pair[0]) > share, sizes[pair[1][0]] if pair[1] else math.inf))

    folds: list[list[int]] = [[] for _ in range(NUM_FOLDS)]
    loads = {stratum: [0] * NUM_FOLDS for stratum in sizes}
    for group, own in ranked:
        starves = any(sizes[s] - loads[s][0] <= MIN_TEXTS_PER_CLASS for s in own)
        options = range(1 if starves or len(group) > share >= 1 else 0, NUM_FOLDS)
        if options[0] == 0 and any(not loads[s][0] for s in own):
            fold = 0
        else:
            fold = min(options, key=lambda k: (*(loads[s][k] for s in own), len(folds[k])))
        folds[fold] += group
        for stratum in own:
            loads[stratum][fold] += 1
    return [sorted(fold) for fold in folds]
