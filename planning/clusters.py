"""Rows that stand or fall together: those joined by any chain of shared groups and shared texts."""

from array import array
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from schemas.rows import RowFacts


class Links:
    """Keeps two hashes a row, so that millions of rows fit in memory."""

    def __init__(self, rows: Iterable[RowFacts] = ()) -> None:
        self._texts, self._groups = array("q"), array("q")
        for row in rows:
            self.add(row)

    def add(self, row: RowFacts) -> None:
        self._texts.append(hash(row.fingerprint))
        self._groups.append(hash(row.fingerprint if row.group is None else (row.group,)))

    def clusters(self, part: slice | NDArray[np.bool_] = slice(None)) -> NDArray[np.int64]:
        """Each row's cluster, numbered in order of appearance."""
        texts, groups = np.asarray(self._texts)[part], np.asarray(self._groups)[part]
        rows = np.tile(np.arange(len(texts)), 2)
        alike = np.concatenate([_first_alike(texts), _first_alike(groups)])
        links = coo_array((np.ones(len(rows), bool), (rows, alike)), shape=(len(texts),) * 2)
        clusters: NDArray[np.int32] = connected_components(links, directed=False)[1]
        return clusters.astype(np.int64)


def members(rows: list[RowFacts], among: Iterable[int]) -> list[list[int]]:
    """The rows in `among`, a list for each of their clusters."""
    among, by_cluster = list(among), dict[int, list[int]]()
    clusters = Links(rows[at] for at in among).clusters()
    for at, cluster in zip(among, clusters.tolist(), strict=True):
        by_cluster.setdefault(cluster, []).append(at)
    return list(by_cluster.values())


def _first_alike(keys: NDArray[np.int64]) -> NDArray[np.int64]:
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    return first[which]
