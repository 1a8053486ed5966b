"""A training job's rows: those of `dataset`, then those of `test_dataset`."""

from collections.abc import Sequence
from typing import NamedTuple

from probeserve.errors import InvalidInput
from schemas.rows import RowFacts

MIN_TRAINING_ROWS = 8

Rows = Sequence[RowFacts]


class JobRows(NamedTuple):
    all: list[RowFacts]
    num_own: int

    @property
    def own(self) -> list[RowFacts]:
        return self.all[: self.num_own]

    def field(self, at: int) -> str:
        return f"rows[{at}]" if at < self.num_own else f"test_dataset.rows[{at - self.num_own}]"


def check_enough(train: list[int]) -> None:
    if len(train) < MIN_TRAINING_ROWS:
        fact = f"{len(train)} rows are left to train on once test and validation rows are set aside"
        raise InvalidInput("too_few_rows", f"{fact}; the minimum is {MIN_TRAINING_ROWS}", "dataset")
