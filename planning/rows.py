"""A training job's rows: those of each training data set, then those of `test_dataset`."""

from collections.abc import Sequence
from typing import NamedTuple

from probeserve.errors import InvalidInput
from schemas.rows import Part, RowFacts

MIN_TRAINING_ROWS = 8

Rows = Sequence[RowFacts]


class JobRows(NamedTuple):
    all: list[RowFacts]
    num_own: int
    parts: Sequence[Part]

    @property
    def own(self) -> list[RowFacts]:
        return self.all[: self.num_own]

    @property
    def own_parts(self) -> list[Part]:
        return [part for part in self.parts if part.rows.start < self.num_own]

    def field(self, at: int) -> str:
        part = next(part for part in self.parts if at in part.rows)
        row = f"rows[{at - part.rows.start}]"
        return row if part.field == "dataset" else f"{part.field}.{row}"


def join_rows(own: list[RowFacts], extra: list[RowFacts], parts: Sequence[Part]) -> JobRows:
    """With no `parts`, the rows are of no stored data set, and `own` counts as one."""
    rows = own + [row._replace(split="test") for row in extra]
    unstored = [
        Part("dataset", "", None, range(len(own))),
        Part("test_dataset", "", None, range(len(own), len(rows))),
    ]
    return JobRows(rows, len(own), parts or unstored)


def check_enough(train: list[int]) -> None:
    if len(train) < MIN_TRAINING_ROWS:
        fact = f"{len(train)} rows are left to train on once test and validation rows are set aside"
        raise InvalidInput("too_few_rows", f"{fact}; the minimum is {MIN_TRAINING_ROWS}", "dataset")
