"""The baseline that needs no model: TF-IDF of what a probe pools, and a linear fit."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from probeserve.tokens.encoding import Encoded
from workers.fitting.problem import Problem
from workers.fitting.solvers import convex
from workers.fitting.solvers.products import SparseRows, weigh_rows

_WORD = re.compile(r"\w+")
_MOST_TERMS = 30_000
_VALUES_A_WEIGHT = 32  # L-BFGS keeps a history
_BYTES_AN_ENTRY = 96  # while the two orders of the matrix are made

Term = int | str


class Words:
    """A text's terms are its words, and its tokens too, since DNA and Chinese have no spaces."""

    def __init__(self, texts: Sequence[Encoded], decode: Callable[[list[int]], str]) -> None:
        self._texts, self._decode = texts, decode

    def outputs(self, problem: Problem, rows: Sequence[int], test: Sequence[int]) -> Tensor:
        """[len(test), K], after a fit on `problem`, whose rows are `rows`."""
        holdout, vocabulary = problem.holdouts[0], self._vocabulary(problem, rows)
        found = convex.search(problem, holdout, self._features(problem, vocabulary, rows))
        plain = weigh_rows(found.weight[-1], self._features(problem, vocabulary, test)).T
        return (plain + found.bias[-1]) * found.calibration.scale + found.calibration.shift

    def _terms(self, row: int) -> Counter[Term]:
        ids = [window.ids[at] for window in self._texts[row].windows for at in window.pooled]
        return Counter([*ids, *_WORD.findall(self._decode(ids).casefold())])

    def _vocabulary(self, problem: Problem, rows: Sequence[int]) -> dict[Term, tuple[int, float]]:
        """The column and the inverse document frequency of the commonest terms in training."""
        in_texts: Counter[Term] = Counter()
        for row in rows[: problem.num_train]:
            problem.check_stop()
            in_texts.update(self._terms(row).keys())
        a_term = 4 * _VALUES_A_WEIGHT * problem.holdouts[0].num_models * problem.num_outputs
        count = min(_MOST_TERMS, max(problem.memory_bytes // 2 // a_term, 256))
        return {
            term: (column, 1 + np.log((1 + problem.num_train) / (1 + seen)))
            for column, (term, seen) in enumerate(in_texts.most_common(count))
        }

    def _features(
        self, problem: Problem, vocabulary: dict[Term, tuple[int, float]], rows: Sequence[int]
    ) -> SparseRows:
        """Where memory is short, a text keeps its weightiest terms."""
        most = max(problem.memory_bytes // 2 // _BYTES_AN_ENTRY // len(rows), 16)
        columns, values = [], []
        for row in rows:
            problem.check_stop()
            known = [(*vocabulary[t], n) for t, n in self._terms(row).items() if t in vocabulary]
            column, rarity, count = np.array(known).reshape(-1, 3).T
            value = rarity * (1 + np.log(count))
            kept = np.argsort(-value, kind="stable")[:most]
            columns.append(column[kept].astype(np.int64))
            values.append((value[kept] / np.linalg.norm(value[kept])).astype(np.float32))
        owners = np.repeat(np.arange(len(rows)), list(map(len, columns)))
        entries = owners, np.concatenate(columns), np.concatenate(values)
        device = problem.targets.device
        row_of, column_of, value_of = (torch.from_numpy(x).to(device) for x in entries)
        return SparseRows(row_of, column_of, value_of, (len(rows), len(vocabulary)))
